"""Bad files and bad sizes get one clear line."""

import gzip
import itertools
import random
import unittest

from graphs import FUNCTION, graph
from reader import ROOT, RefusedError, Workload

EXPORT = gzip.decompress((ROOT / "tests/fixtures/onnx/resnet.traced.qdq.onnx.gz").read_bytes())
IMAGES = graph("(float[batch,3,height,width] x) => (y) { y = Conv(x, w) }", w=[8, 3, 3, 3])


class BadInput(unittest.TestCase):
    def refused(self, pattern, model, **sizes):
        with self.assertRaisesRegex(RefusedError, pattern) as caught:
            Workload(model, **sizes)
        self.assertNotIn("\n", str(caught.exception))

    def test_a_file_cut_anywhere(self):
        for length in [*range(40), *range(40, len(EXPORT) - 200, 211)]:
            self.refused("cut short", EXPORT[:length])

    def test_a_foreign_file(self):
        for content in (b"\x89PNG\r\n\x1a\n" + bytes(40), b"\x08\x01hello, world\n", b"\xff" * 100):
            self.refused("cannot read .*model.onnx: it (is|has) ", content)

    def test_broken_graphs(self):
        self.refused("has a cycle", graph("(float[1] x) => (b) { a = Add(x, b) b = Abs(a) }"))
        self.refused("has a cycle", graph("(bool c) => (y) { y = If(c) <then_branch = t () => (a) { a = Abs(y) }> }"))
        self.refused("nothing produces the tensor 'z'", graph("(float[1] x) => (y) { y = Add(x, z) }"))
        self.refused("'y' is produced twice", graph("(float[1] x) => (y) { y = Abs(x) y = Neg(x) }"))
        self.refused(
            r"MatMul.*\[2,3\] \[4,5\].*inner sizes", graph("(float[2,3] x) => (y) { y = MatMul(x, w) }", w=[4, 5])
        )
        self.refused("an input is missing", graph("(float[2,3] x) => (y) { y = MatMul(x) }"))

    def test_a_function_that_calls_itself(self):
        call = "(float[1] x) => (y) { y = local.F0(x) }"
        self.refused("calls itself", graph(f"{call} {FUNCTION} F0 (a) => (b) {{ b = local.F0(a) }}"))

    def test_counts_that_would_overflow(self):
        self.refused(r"limit of 2\^52", graph("(float[1] x) => (y) { y = Add(x, w) }", w=[2**40, 2**40]))
        self.refused("negative", graph("(float[1] x) => (y) { y = Add(x, w) }", w=[-4]))
        self.refused(r"limit of 2\^52", IMAGES, batch=2**40, image=2**20)

    def test_sizes_that_the_model_cannot_take(self):
        self.refused("batch size must be from 1", IMAGES, batch=0)
        self.refused("'height' must be from 1", IMAGES, height=0)
        self.refused("no dimension 'hieght'; did you mean height", IMAGES, hieght=8)
        self.refused("window is larger than its input; assumed 1 for height, width", IMAGES, batch=1)

    def test_damaged_bytes_are_refused_or_read(self):
        chance = random.Random(1)
        outcomes = set()
        for changes in itertools.islice(itertools.cycle([1, 2, 8]), 600):
            damaged = bytearray(EXPORT)
            for _ in range(changes):
                damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            try:
                outcomes.add(bool(Workload(bytes(damaged), batch=1, image=32).nodes))
            except RefusedError:
                outcomes.add("refused")
        self.assertLessEqual({True, "refused"}, outcomes)
