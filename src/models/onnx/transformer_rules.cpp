// Attention and the other fused ops of transformers, ONNX's and ONNX Runtime's. Each becomes a node for
// every product or pass over memory that it holds.
#include <algorithm>

#include "models/causal.h"
#include "models/onnx/step.h"

namespace oplens::onnx {
namespace {

// Each as [batch, heads, tokens, width].
struct Heads {
  Tensor queries;
  Tensor keys;
  Tensor values;
};

struct Masking {
  std::vector<Tensor> tensors;
  bool is_causal = false;
  std::int64_t past = 0;
  std::int64_t window = kMostElements;
};

// Of `width` features of each token, or of all of them.
Tensor in_heads(const Tensor& x, std::int64_t heads, std::optional<std::int64_t> width = std::nullopt) {
  if (x.rank() == 4) {
    return x;
  }
  const std::int64_t features = width.value_or(x.shape.at(2));
  require(x.rank() == 3 && heads > 0 && features >= 0 && features <= x.shape[2] && features % heads == 0,
          "its heads do not divide its input");
  return x.seen_as({x.shape[0], heads, x.shape[1], features / heads});
}

// One of `count` projections in [batch, tokens, heads, count, width].
Tensor one_of_packed(const Tensor& x) {
  return x.seen_as({x.shape.at(0), x.shape.at(2), x.shape.at(1), x.shape.at(4)});
}

// The cache with the new tokens at its end.
Tensor appended(Step& step, const Tensor& fresh, std::size_t past_input, std::size_t output,
                std::string_view part) {
  if (!step.has(past_input) && !step.wants(output)) {
    return fresh;
  }
  std::vector<Tensor> inputs = step.inputs({past_input});
  Shape shape = fresh.shape;
  shape.at(shape.size() - 2) += inputs.empty() ? 0 : inputs[0].shape.at(shape.size() - 2);
  inputs.push_back(fresh);
  return step.emit({.kind = OpKind::Copy,
                    .inputs = std::move(inputs),
                    .outputs = {{fresh.element, shape}},
                    .part = part,
                    .first_output = output});
}

AttendedExtent causal_extent(const Heads& heads, const Masking& masking) {
  const auto batch = static_cast<double>(heads.queries.shape[0]);
  const auto keys = static_cast<double>(heads.keys.shape[2]);
  AttendedExtent extent =
      causal_extent_of(batch, static_cast<double>(masking.past), static_cast<double>(heads.queries.shape[2]),
                       std::min(keys, static_cast<double>(masking.window)));
  // There may be fewer keys than queries.
  extent.keys = std::min(extent.keys, batch * keys);
  return extent;
}

void attend(Step& step, const Heads& heads, const Masking& masking, bool joins_heads = true) {
  const Shape& queries = heads.queries.shape;
  const Shape& keys = heads.keys.shape;
  require(keys.size() == 4 && heads.values.rank() == 4 && queries.at(3) == keys[3] &&
              keys[2] == heads.values.shape[2],
          "its queries, keys and values do not match");
  const std::int64_t width = heads.values.shape[3];
  const Element element = heads.queries.element;
  Work work{.kind = OpKind::Attention,
            .inputs = {heads.queries, heads.keys, heads.values},
            .outputs = {{element, joins_heads ? Shape{queries[0], queries[2], times(queries[1], width)}
                                              : Shape{queries[0], queries[1], queries[2], width}}},
            .part = "attend"};
  std::ranges::copy(masking.tensors, std::back_inserter(work.inputs));
  if (masking.is_causal) {
    work.attended = causal_extent(heads, masking);
  }
  const Tensor result = step.emit(std::move(work));
  if (step.wants(3)) {
    step.emit({.kind = OpKind::Copy,
               .inputs = {result},
               .outputs = {{element, {queries[0], queries[1], queries[2], keys[2]}}},
               .part = "scores",
               .first_output = 3});
  }
}

void attend_with_cache(Step& step, Heads heads, Masking masking, std::size_t past_keys,
                       bool joins_heads = true) {
  masking.past = step.has(past_keys) ? step.in(past_keys).shape.at(2) : 0;
  heads.keys = appended(step, heads.keys, past_keys, 1, "keys");
  heads.values = appended(step, heads.values, past_keys + 1, 2, "values");
  attend(step, heads, masking, joins_heads);
}

void standard_attention(Step& step) {
  const std::int64_t kv_heads = step.node.integer("kv_num_heads", 0);
  attend_with_cache(step,
                    {in_heads(step.in(0), step.node.integer("q_num_heads", 0)),
                     in_heads(step.in(1), kv_heads), in_heads(step.in(2), kv_heads)},
                    {.tensors = step.inputs({3}), .is_causal = step.flag("is_causal")}, 4,
                    step.in(0).rank() == 3);
}

void multi_head_attention(Step& step) {
  // With this input the cache is a buffer, of which the data says how much is in use.
  if (step.has(8)) {
    throw Unknowable{};
  }
  const auto operand = [&](std::size_t input) {
    while (input > 0 && !step.has(input)) {
      --input;
    }
    const Tensor& x = step.in(input);
    return x.rank() == 5 ? one_of_packed(x) : in_heads(x, step.node.integer("num_heads", 0));
  };
  attend_with_cache(step, {operand(0), operand(1), operand(2)},
                    {.tensors = step.inputs({3, 4, 5}), .is_causal = step.flag("unidirectional")}, 6);
}

// The cache is either exactly as long as the past, or a buffer for the whole context that is written in
// place.
Tensor cached(Step& step, const Tensor& fresh, std::size_t past_input, std::int64_t total,
              std::string_view part) {
  const std::size_t output = past_input - 2;
  if (!step.has(past_input) || step.in(past_input).shape.at(2) < total) {
    return appended(step, fresh, past_input, output, part);
  }
  const Tensor& buffer = step.in(past_input);
  return step.emit({.kind = OpKind::Scatter,
                    .inputs = {fresh, buffer.seen_as({0})},
                    .outputs = {{buffer.element, buffer.shape}},
                    .part = part,
                    .first_output = output});
}

void group_query_attention(Step& step) {
  const std::int64_t count = step.node.integer("num_heads", 0);
  const std::int64_t kv_count = step.node.integer("kv_num_heads", 0);
  require(count > 0 && kv_count > 0 && step.in(0).rank() == 3, "its heads do not divide its input");
  const Tensor& x = step.in(0);
  const std::int64_t width = x.shape[2] / (step.has(1) ? count : count + (2 * kv_count));
  Heads heads{in_heads(x, count, width * count),
              in_heads(step.in(step.has(1) ? 1 : 0), kv_count, times(width, kv_count)),
              in_heads(step.in(step.has(2) ? 2 : 0), kv_count, times(width, kv_count))};
  const std::int64_t tokens = x.shape[1];
  if (step.flag("do_rotary")) {
    for (Tensor* turned : {&heads.queries, &heads.keys}) {
      const Shape rows{tokens, step.in(7).shape.at(1)};
      *turned = step.emit({.kind = OpKind::Rotary,
                           .inputs = {*turned, step.in(7).seen_as(rows), step.in(8).seen_as(rows)},
                           .outputs = {{turned->element, turned->shape}},
                           .part = turned == &heads.keys ? "rotate_keys" : "rotate_queries",
                           .first_output = kNone});
    }
  }
  const std::int64_t grown = tokens + (step.has(3) ? step.in(3).shape.at(2) : 0);
  const std::int64_t total = std::max(step.has(6) && step.in(6).numbers ? step.scalar(6) : grown, tokens);
  heads.keys = cached(step, heads.keys, 3, total, "keys");
  heads.values = cached(step, heads.values, 4, total, "values");
  const std::int64_t window = step.node.integer("local_window_size", -1);
  attend(step, heads,
         {.tensors = step.inputs({10, 11}),
          .is_causal = true,
          .past = std::min(total, grown) - tokens,
          .window = window > 0 ? window : kMostElements});
}

// ONNX Runtime's Attention and QAttention, which hold the projection as well.
void projected_attention(Step& step) {
  const bool is_quantised = step.node.op == "QAttention";
  const std::size_t past = is_quantised ? 8 : 4;
  if (step.flag("past_present_share_buffer")) {
    throw Unknowable{};
  }
  const Tensor& x = step.in(0);
  const std::int64_t features = step.in(1).shape.at(1);
  require(x.rank() == 3 && x.shape[2] == step.in(1).shape[0], "the inner sizes differ");
  const Tensor projected =
      step.emit({.kind = OpKind::MatMul,
                 .inputs = step.inputs({0, 1, 2}),
                 .outputs = {{step.in(is_quantised ? 2 : 0).element, {x.shape[0], x.shape[1], features}}},
                 .part = "project",
                 .first_output = kNone,
                 .adds_bias = step.has(2)});
  const Shape widths = step.list("qkv_hidden_sizes", kNone, Shape(3, features / 3));
  const std::int64_t count = step.node.integer("num_heads", 0);
  Heads heads{in_heads(projected, count, widths.at(0)), in_heads(projected, count, widths.at(1)),
              in_heads(projected, count, widths.at(2))};
  if (step.has(past) || step.wants(1)) {
    Shape both = heads.keys.shape;
    both.insert(both.begin(), 2);
    const Tensor cache = appended(step, projected.seen_as(both), past, 1, "cache");
    heads.keys = heads.values = cache.seen_as({cache.shape.begin() + 1, cache.shape.end()});
  }
  attend(step, heads,
         {.tensors = is_quantised ? step.inputs({5}) : step.inputs({3, 5}),
          .is_causal = step.flag("unidirectional"),
          .past = heads.keys.shape[2] - x.shape[1]});
}

// With positions, only those rows of the tables are read.
void rotate(Step& step, std::size_t cosines, std::size_t positions) {
  const Tensor& x = step.in(0);
  std::vector<Tensor> inputs{x, step.in(cosines), step.in(cosines + 1)};
  if (step.has(positions)) {
    for (Tensor& table : std::span(inputs).subspan(1)) {
      table.shape.at(0) = std::min(table.shape.at(0), x.shape.at(x.shape.size() - 2));
    }
    inputs.push_back(step.in(positions));
  }
  step.emit(OpKind::Rotary, std::move(inputs), {x.element, x.shape});
}

void skip_and_normalise(Step& step) {
  const Tensor& x = step.in(0);
  Tensor statistic{Element::F32, x.shape};
  statistic.shape.at(x.shape.size() - 1) = 1;
  step.emit({.kind = step.node.op == "SkipLayerNormalization" ? OpKind::LayerNorm : OpKind::RmsNorm,
             .inputs = step.inputs(),
             .outputs = {{x.element, x.shape}, statistic, statistic, {x.element, x.shape}},
             .adds_bias = true});  // the skip
}

void embed_and_normalise(Step& step) {
  const bool is_quantised = step.node.op == "QEmbedLayerNormalization";
  const Tensor& ids = step.in(0);
  const Tensor rows{is_quantised ? Element::F32 : step.in(2).element,
                    {ids.shape.at(0), ids.shape.at(1), step.in(2).shape.at(1)}};
  std::vector<Tensor> inputs = step.inputs({0, 1});
  for (const Tensor& table : step.inputs({2, 3, 4})) {
    inputs.push_back(
        table.seen_as({std::min(table.shape.at(0), times(ids.shape[0], ids.shape[1])), rows.shape[2]}));
  }
  std::ranges::copy(step.inputs({5, 6, 7}), std::back_inserter(inputs));
  step.emit({.kind = OpKind::LayerNorm,
             .inputs = std::move(inputs),
             .outputs = {rows, {Element::I32, {ids.shape[0]}}, rows},
             .adds_bias = true});  // the other embeddings
}

}  // namespace

void add_transformer_rules(Rules& rules) {
  rules.add("Attention", standard_attention);
  rules.add("ms.MultiHeadAttention", multi_head_attention);
  rules.add("ms.GroupQueryAttention", group_query_attention);
  rules.add("ms.Attention ms.QAttention", projected_attention);
  rules.add("RotaryEmbedding", [](Step& step) { rotate(step, 1, 3); });
  rules.add("ms.RotaryEmbedding", [](Step& step) { rotate(step, 2, 1); });
  rules.add("ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization", skip_and_normalise);
  rules.add("ms.EmbedLayerNormalization ms.QEmbedLayerNormalization", embed_and_normalise);
}

}  // namespace oplens::onnx
