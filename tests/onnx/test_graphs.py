"""Sizes, control flow, functions and fused ops, on small graphs. Shapes are checked against ONNX Runtime, and counts
are worked out here from the ops' definitions."""

import unittest

from graphs import FUNCTION, graph
from onnx import TensorProto
from reader import RefusedError, Workload, peak_mib
from runtime import check_shapes

I8, U8 = TensorProto.INT8, TensorProto.UINT8


class Case(unittest.TestCase):
    def checked(self, model, **dimensions):
        workload = Workload(model, **dimensions)
        check_shapes(self, model, workload, dimensions)
        return workload


class Encoding(Case):
    def test_a_zero_that_proto3_leaves_out_is_zero(self):
        model = graph("(float[2,3] x) => (y) { y = ArgMax<axis = 1, keepdims = 0>(x) }")
        model.graph.node[0].attribute[1].ClearField("i")
        self.assertEqual(Workload(model).shape("y"), [2])


class Sizes(Case):
    def test_options_find_their_dimensions_by_name_or_position(self):
        for declared, sizes, shape in [
            ("float[N,3,a,b]", {"batch": 2, "image": 9}, [2, 3, 9, 9]),
            ("float[?,?,?,3]", {"batch": 2, "image": 9}, [2, 9, 9, 3]),
            ("int64[s0,s1]", {"batch": 2, "tokens": 9}, [2, 9]),
            ("float[seq_len,batch,4]", {"batch": 2, "tokens": 9}, [9, 2, 4]),
            ("float[N,3,height,width]", {"batch": 2, "image": 9, "width": 5}, [2, 3, 9, 5]),
        ]:
            with self.subTest(declared):
                workload = Workload(graph(f"({declared} x) => (y) {{ y = Abs(x) }}"), **sizes)
                self.assertEqual((workload.shape("y"), workload.batch, workload.warnings), (shape, 2, {}))

    def test_an_unbound_dimension_is_one_and_is_named(self):
        workload = Workload(graph("(float[batch,frames,4] x) => (y) { y = Abs(x) }"), batch=2)
        self.assertEqual(workload.dimensions, {"batch": 2, "frames": 1})
        self.assertIn("assumed 1 for frames;", workload.warnings["assumed-dimension"])

    def test_a_mask_is_as_long_as_the_past_and_the_sequence(self):
        for name in ("total_sequence_length", "past_sequence_length + sequence_length"):
            model = graph(
                "(int64[b,total] mask, int64[b,sequence_length] ids, float[b,2,past_sequence_length,4] past_key)"
                " => (y) { y = Abs(mask) }"
            )
            model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = name
            workload = Workload(model, batch=1, tokens=3, past_sequence_length=10)
            self.assertEqual((workload.shape("y"), workload.warnings), ([1, 13], {}))

    def test_a_fixed_batch_is_replaced_only_where_all_scales_with_it(self):
        text = "(float[1,4,6] x) => (y) <int64[2] to = {%s}> { flat = Reshape(x, to) y = MatMul(flat, w) }"
        workload = Workload(graph(text % "1,-1", w=[24, 5]), batch=8)
        self.assertEqual((workload.shape("y"), workload.batch, workload.macs), ([8, 5], 8, 8 * 24 * 5))
        self.assertIn("fixed-batch", workload.warnings)
        mixing = "(float[1,6] x) => (y) { t = Transpose(x) y = MatMul(x, t) }"
        with self.assertRaisesRegex(RefusedError, "batch size is fixed at 1"):
            Workload(graph(mixing), batch=8)

    def test_a_size_is_never_ignored_silently(self):
        model = graph("(float[N,3,8,8] x) => (y) { y = Abs(x) }")
        self.assertEqual(Workload(model, batch=1, image=8).warnings, {})
        self.assertIn("sequence length", Workload(model, batch=1, tokens=8).warnings["unused-size"])
        with self.assertRaisesRegex(RefusedError, "image size is fixed at 8"):
            Workload(model, image=16)


class Weights(Case):
    def test_a_tied_weight_is_held_once(self):
        text = "(int64[1,3] ids) => (y) { rows = Gather(table, ids) t = Transpose(table) y = MatMul(rows, t) }"
        workload = Workload(graph(text, table=[50, 8]))
        self.assertEqual((workload.ops(), workload.parameters), (["Gather", "MatMul"], 400))
        self.assertEqual((workload.weight_bytes, workload.shape("y")), (1600, [1, 3, 50]))

    def test_an_export_without_weights_lists_them_after_its_inputs(self):
        model = graph("(float[2,4] x, float[4,6] w, float[6,5] v) => (y) { h = MatMul(x, w) y = MatMul(h, v) }")
        names = {"x": "onnx::MatMul_0", "w": "fc.weight", "v": "onnx::MatMul_7"}
        for info in model.graph.input:
            info.name = names[info.name]
        for node in model.graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
        workload = Workload(model)
        self.assertEqual((workload.parameters, workload.weight_bytes, workload.macs), (54, 216, 108))

    def test_memory_does_not_grow_with_the_weights(self):
        names = [f"w{at}" for at in range(64)]
        model = graph(f"(float[1] x) => (y) {{ y = Sum(x, {', '.join(names)}) }}", **dict.fromkeys(names, (1, [2**19])))
        peaks = []
        for data in (b"", bytes(2**21)):
            for tensor in model.graph.initializer:
                tensor.raw_data = data
            peaks.append(peak_mib(model))
        self.assertLess(peaks[1] - peaks[0], 16)  # of 128

    def test_running_statistics_take_memory_but_are_not_parameters(self):
        text = "(float[1,20,2,2] x) => (y) { y = BatchNormalization(x, scale, bias, mean, variance) }"
        workload = Workload(graph(text, scale=[20], bias=[20], mean=[20], variance=[20]))
        self.assertEqual((workload.parameters, workload.weight_bytes), (40, 320))

    def test_blocks_of_four_bits_include_their_scales(self):
        text = "(float[3,64] x) => (y) { y = com.microsoft.MatMulNBits<K=64, N=10, bits=4, block_size=32>(x, w, s) }"
        workload = self.checked(graph(text, w=(U8, [10, 2, 16]), s=[10, 2]))
        self.assertEqual((workload.weight_bytes, workload.parameters, workload.macs), (320 + 80, 640, 3 * 640))

    def test_packed_weights_are_named_by_their_bits(self):
        text = "(float[3,64] x) => (y) { y = com.microsoft.MatMulNBits<K=64, N=10, bits=%d, block_size=32>(x, w, s) }"
        for bits in (2, 4, 8):
            workload = Workload(graph(text % bits, w=(U8, [10, 2, 4 * bits]), s=[10, 2]))
            self.assertEqual((workload.precision, workload.weight_bytes), (f"int{bits}", 640 * bits / 8 + 80))

    def test_an_fp8_weight_stays_fp8(self):
        text = "(float[3,64] x) => (y) <float s = {2}> { d = DequantizeLinear(w, s) t = Transpose(d) y = MatMul(x, t) }"
        workload = Workload(graph(text, w=(TensorProto.FLOAT8E4M3FN, [10, 64])))
        self.assertEqual([node["inputs"] for node in workload.nodes], [["f32[3,64]", "f8[64,10]"]])
        self.assertEqual((workload.precision, workload.weight_bytes), ("fp8", 640))


class Unknowns(Case):
    TEXT = "(float[N,4] x) => (y) %s { a = local.Mystery(x) y = MatMul(a, w) }"

    def test_what_follows_an_unknown_op_is_unknown(self):
        workload = Workload(graph(self.TEXT % "", w=[4, 5]), batch=2)
        self.assertEqual(workload.unknown, ["Mystery", "MatMul"])
        self.assertEqual((workload.nodes[1]["inputs"], workload.nodes[1]["producers"]), ([], [0]))
        self.assertEqual(workload.weight_bytes, 80)
        self.assertIn("local.Mystery", workload.warnings["unknown-op"])

    def test_a_declared_shape_carries_on_past_it(self):
        workload = Workload(graph(self.TEXT % "<float[N,4] a>", w=[4, 5]), batch=2)
        self.assertEqual((workload.unknown, workload.macs), (["Mystery"], 40))

    def test_a_shape_from_data_is_warned_about(self):
        workload = Workload(graph("(float[4] x, int64[2] to) => (y) { y = Reshape(x, to) }"))
        self.assertIn("Reshape", workload.warnings["data-dependent-shape"])
        self.assertNotIn("y", workload.named)


class ControlFlow(Case):
    BRANCHES = """y = If(c) <then_branch = t () => (float[?,?] a) { a = MatMul(x, small) },
                             else_branch = e () => (float[?,?] b) { b = MatMul(x, large) }>"""

    def test_a_condition_on_sizes_chooses_the_branch(self):
        text = "(float[N,4] x) => (y) <int64[1] one = {1}> { n = Shape<end=1>(x) c = Equal(n, one) %s }"
        model = graph(text % self.BRANCHES, small=[4, 5], large=[4, 9])
        self.assertEqual([self.checked(model, N=size).macs for size in (1, 2)], [20, 72])

    def test_a_condition_on_data_counts_the_costlier_branch(self):
        workload = Workload(graph(f"(float[2,4] x, bool c) => (y) {{ {self.BRANCHES} }}", small=[4, 5], large=[4, 9]))
        self.assertEqual((workload.macs, list(workload.warnings)), (72, ["data-dependent-branch"]))

    LOOP = """y, all = Loop(trips, go, x) <body = b (int64 i, bool on, float[2,4] h)
                  => (bool more, float[2,4] n, float[2,4] o) {
                  more = Identity(on) n = MatMul(h, w) o = Relu(n) }>"""

    def test_a_loops_body_counts_for_every_trip(self):
        workload = self.checked(
            graph(f"(float[2,4] x) => (y, all) <int64 trips = {{6}}, bool go = {{1}}> {{ {self.LOOP} }}", w=[4, 4])
        )
        self.assertEqual((workload.macs, workload.warnings), (6 * 32, {}))

    def test_trips_that_come_from_data_are_warned_about(self):
        workload = Workload(graph(f"(float[2,4] x, int64 trips, bool go) => (y, all) {{ {self.LOOP} }}", w=[4, 4]))
        self.assertIn("data-dependent-loop", workload.warnings)
        self.assertNotIn("all", workload.named)

    def test_a_scans_body_counts_for_every_slice(self):
        text = """(float[2,4] s, float[2,7,4] x) => (last, all) {
            last, all = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [2],
                body = b (float[2,4] h, float[2,4] row) => (float[2,4] n, float[2,4] o) {
                    n = Add(h, row) o = MatMul(n, w) }> }"""
        self.assertEqual(self.checked(graph(text, w=[4, 4])).macs, 7 * 32)

    def test_functions_are_spelt_out_with_their_attributes(self):
        text = f"""(float[2,3,4] x) => (y, z) {{ y = local.Outer<at = 2>(x, w) z = local.Outer(x, v) }}
            {FUNCTION} Outer <at: int = 1> (a, b) => (c) {{ f = local.Inner<axis: int = @at>(a) c = MatMul(f, b) }}
            {FUNCTION} Inner <axis> (a) => (c) {{ c = Flatten<axis: int = @axis>(a) }}"""
        workload = self.checked(graph(text, w=[4, 5], v=[12, 5]))
        self.assertEqual((workload.macs, workload.parameters), (6 * 4 * 5 + 2 * 12 * 5, 80))


class Products(Case):
    def test_recurrent_layers(self):
        for op, gates in [("RNN", 1), ("GRU", 3), ("LSTM", 4)]:
            with self.subTest(op):
                text = (
                    f'(float[9,2,5] x) => (y, h) {{ y, h = {op}<hidden_size=6, direction="bidirectional">(x, w, r) }}'
                )
                workload = self.checked(graph(text, w=[2, gates * 6, 5], r=[2, gates * 6, 6]))
                self.assertEqual(workload.macs, 9 * 2 * 2 * gates * 6 * (5 + 6))

    def test_einsum(self):
        for equation, operands, macs in [
            ("bik,bjk->bij", "a, a", 2 * 3 * 3 * 4),
            ("...ik,kj", "a, w", 2 * 3 * 4 * 5),
            ("bik,bik->b", "a, a", 2 * 3 * 4),
            ("bik,kj,lj->bil", "a, w, w", 2 * 3 * 4 * 5 + 2 * 3 * 5 * 4),
            ("bik,bik->bik", "a, a", 0),
        ]:
            with self.subTest(equation):
                text = f'(float[2,3,4] a) => (y) {{ y = Einsum<equation="{equation}">({operands}) }}'
                self.assertEqual(self.checked(graph(text, w=[4, 5])).macs, macs)

    def test_transposed_operands_and_grouped_windows(self):
        for inputs, node, weight, macs in [
            ("4,3", "Gemm<transA=1, transB=1>", [5, 4], 3 * 4 * 5),
            ("2,4,3", "com.microsoft.FusedMatMul<transA=1>", [4, 5], 2 * 3 * 4 * 5),
            ("1,4,9,9", "Conv<group=2, strides=[2,2], dilations=[2,2]>", [6, 2, 3, 3], 6 * 3 * 3 * 18),
            ("1,4,5,5", "ConvTranspose<group=2, strides=[2,2]>", [4, 3, 2, 2], 4 * 25 * 12),
        ]:
            with self.subTest(node):
                self.assertEqual(
                    self.checked(graph(f"(float[{inputs}] x) => (y) {{ y = {node}(x, w) }}", w=weight)).macs, macs
                )


class FusedTransformers(Case):
    """Two sequences of 3 new tokens, and 4 heads of width 16. After a past of 5, the tokens see 6, 7 and 8 keys."""

    CAUSAL = 2 * 4 * (6 + 7 + 8) * 32
    FULL = 2 * 4 * 3 * 8 * 32

    def test_attention_with_its_projection(self):
        text = """(float[2,3,64] x, float[2,2,4,5,16] past) => (y, present) {
            y, present = com.microsoft.Attention<num_heads=4, unidirectional=1>(x, w, b, "", past) }"""
        workload = self.checked(graph(text, w=[64, 192], b=[192]))
        self.assertEqual([node["macs"] for node in workload.nodes], [6 * 64 * 192, 0, self.CAUSAL])

    def test_quantised_attention(self):
        text = (
            """(uint8[2,8,64] x) => (y) <float s = {1}> { y = com.microsoft.QAttention<num_heads=4>(x, w, b, s, s) }"""
        )
        workload = self.checked(graph(text, w=(I8, [64, 192]), b=[192]))
        self.assertEqual(workload.macs, 16 * 64 * 192 + 2 * 4 * 64 * 32)

    def test_multi_head_attention(self):
        text = """(float[2,3,64] x, float[2,4,5,16] past) => (y, k, v) {
            y, k, v = com.microsoft.MultiHeadAttention<num_heads=4>(x, x, x, "", "", "", past, past) }"""
        self.assertEqual(self.checked(graph(text)).macs, self.FULL)

    def test_standard_attention(self):
        text = """(float[2,4,3,16] q, float[2,2,3,16] kv, float[2,2,5,16] past) => (y, k, v) {
            y, k, v = Attention<is_causal=1>(q, kv, kv, "", past, past) }"""
        self.assertEqual(self.checked(graph(text, opset=23)).macs, self.CAUSAL)

    def test_group_query_attention_with_a_growing_cache_or_a_buffer(self):
        text = """(float[1,3,128] qkv, float[1,2,P,16] past) => (y, k, v) <int32[1] last = {7}, int32 total = {8}> {
            y, k, v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1>(
                qkv, "", "", past, past, last, total, cos, sin) }"""
        for length in (5, 20):
            workload = self.checked(graph(text, cos=[32, 8], sin=[32, 8]), P=length)
            self.assertEqual((workload.macs, workload.parameters), (self.CAUSAL / 2, 0))

    def test_embeddings_norms_and_rotation(self):
        text = """(int32[2,3] ids, int64[2,3] at) => (y, sum, lengths) {
            x, lengths = com.microsoft.EmbedLayerNormalization(ids, "", words, places, "", g, b, ids)
            n = com.microsoft.SkipLayerNormalization(x, x, g, b)
            r, "", "", sum = com.microsoft.SkipSimplifiedLayerNormalization(n, x, g)
            y = com.microsoft.RotaryEmbedding(r, at, cos, cos) }"""
        workload = self.checked(graph(text, words=[50, 64], places=[9, 64], g=[64], b=[64], cos=[9, 8]))
        self.assertEqual(workload.parameters, 61 * 64)
