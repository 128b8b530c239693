// ONNX does not say which constants were learned, so that is told from how they are used.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/text.h"
#include "models/onnx/dimensions.h"

namespace oplens::onnx {
namespace {

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

// Its result is its first input in another form, and its other inputs are not learned.
bool passes_on(std::string_view op) {
  return is_among(op, {"Identity", "Cast", "CastLike", "Reshape", "Squeeze", "Unsqueeze", "Transpose",
                       "Flatten", "QuantizeLinear", "DequantizeLinear"});
}

// The inputs that may be learned, of the ops that also take statistics, scales, sizes or tables of angles.
bool may_be_learned(std::string_view op, std::size_t input) {
  static const std::map<std::string_view, std::vector<std::size_t>> learned{
      {"BatchNormalization", {0, 1, 2}},
      {"Clip", {0}},
      {"ConvInteger", {0, 1}},
      {"DynamicQuantizeLSTM", {1, 2, 3, 7}},
      {"DynamicQuantizeMatMul", {1, 4}},
      {"GatherBlockQuantized", {0}},
      {"GemmFloat8", {0, 1, 2}},
      {"GroupQueryAttention", {11}},
      {"MatMulBnb4", {1}},
      {"MatMulInteger", {0, 1}},
      {"MatMulIntegerToFloat", {0, 1, 6}},
      {"MatMulNBits", {1, 5}},
      {"OneHot", {}},
      {"Pad", {0}},
      {"QAttention", {1, 2}},
      {"QEmbedLayerNormalization", {2, 3, 4, 5, 6}},
      {"QGemm", {0, 3, 6}},
      {"QLinearAdd", {0, 3}},
      {"QLinearConv", {0, 3, 8}},
      {"QLinearMatMul", {0, 3}},
      {"QLinearMul", {0, 3}},
      {"Resize", {0}},
      {"RotaryEmbedding", {0}},
      {"Shape", {}},
      {"Upsample", {0}},
      {"Where", {}}};
  const auto found = learned.find(op);
  return found == learned.end() || std::ranges::find(found->second, input) != found->second.end();
}

bool is_named_as_weight(const Symbol& symbol) {
  return symbol.name.ends_with(".weight") || symbol.name.ends_with(".bias");
}

std::string_view precision_of_bits(std::int64_t bits) {
  constexpr std::array kNames{"int2", "int3", "int4", "int5", "int6", "int7", "int8"};
  return kNames.at(bits - 2);
}

class Counter {
 public:
  explicit Counter(const Model& model)
      : model_(model), sources_(model.symbols.size()), counts_(model.symbols.size()) {
    for (SymbolId id = 0; id < sources_.size(); ++id) {
      const Symbol& symbol = model.symbols[id];
      sources_[id] = {.id = id, .element = symbol.stored ? symbol.stored->element : symbol.declared.element};
      if (symbol.stored) {
        sources_[id].count = symbol.stored->shape.empty() ? 0 : count_of(symbol.stored->shape);
        has_initializers_ =
            has_initializers_ || (!symbol.is_literal && sources_[id].count > kMostFoldedIntegers);
        if (constexpr std::string_view kEnd = "_quantized"; symbol.name.ends_with(kEnd)) {
          scales_.insert(symbol.name.substr(0, symbol.name.size() - kEnd.size()) + "_scale");
        }
      }
    }
  }

  void visit(const Node& node) {
    if (passes_on(node.op) && node.input(0) != kNone && !node.outputs.empty() && node.outputs[0] != kNone) {
      Source source = sources_[node.inputs[0]];
      source.is_dequantised = source.is_dequantised || node.op == "DequantizeLinear";
      if (node.op == "QuantizeLinear") {
        source.element = node.input(2) != kNone ? sources_[node.inputs[2]].element : Element::U8;
      }
      sources_[node.outputs[0]] = source;
      return;
    }
    for (std::size_t at = 0; at < node.inputs.size(); ++at) {
      if (node.inputs[at] != kNone && sources_[node.inputs[at]].count > 0 && may_be_learned(node.op, at)) {
        count(node, at, sources_[node.inputs[at]]);
      }
    }
  }

  [[nodiscard]] Parameters total() const {
    std::map<std::string_view, std::int64_t> by_precision;
    std::int64_t all = 0;
    for (const auto& [count, precision] : counts_) {
      all = times(all + count, 1);
      by_precision[precision] += precision.empty() ? 0 : count;
    }
    const auto most =
        std::ranges::max_element(by_precision, {}, [](const auto& entry) { return entry.second; });
    return {.count = static_cast<std::uint64_t>(all),
            .precision = std::string(most == by_precision.end() || most->second == 0 ? "fp32" : most->first)};
  }

 private:
  struct Source {
    SymbolId id = kNone;
    Element element = Element::Undefined;
    std::int64_t count = 0;  // 0 for a scalar, and for what is not stored
    bool is_dequantised = false;
  };

  struct Counted {
    std::int64_t count = 0;
    std::string_view precision;
  };

  void count(const Node& node, std::size_t input, const Source& source) {
    const Symbol& symbol = model_.symbols[source.id];
    const bool is_product =
        contains(node.op, "Conv") || contains(node.op, "Gemm") || contains(node.op, "MatMul");
    // Beside initializers, a Constant node is a mask or a table that the model's code made.
    const bool is_made = symbol.is_literal && has_initializers_ && !is_product;
    Counted counted{source.count, traits_of(source.element).precision};
    const bool is_bias = source.element == Element::I32 && (source.is_dequantised || is_product);
    if (is_made || scales_.contains(symbol.name) || (counted.precision.empty() && !is_bias)) {
      return;
    }
    const bool is_packed_matrix = (node.op == "MatMulNBits" || node.op == "MatMulBnb4") && input == 1;
    if (is_packed_matrix || (node.op == "GatherBlockQuantized" && source.element == Element::U8)) {
      const std::int64_t bits = std::clamp<std::int64_t>(node.integer("bits", 4), 2, 8);
      const std::int64_t held = times(source.count, 8 / bits);
      counted.count = is_packed_matrix ? std::clamp<std::int64_t>(
                                             times(node.integer("N", 0), node.integer("K", 0)), 0, held)
                                       : held;
      counted.precision = precision_of_bits(bits);
    }
    counts_[source.id] = counted;
  }

  const Model& model_;
  std::vector<Source> sources_;  // by symbol: the stored tensor that it is a form of
  std::vector<Counted> counts_;
  std::unordered_set<std::string> scales_;  // as ONNX Runtime's quantiser names them
  bool has_initializers_ = false;
};

}  // namespace

// PyTorch lists the weights after the real inputs, under their own names or under names that it makes up.
std::size_t adopt_weight_inputs(Model& model) {
  std::vector<SymbolId>& inputs = model.graph.inputs;
  const auto first =
      std::ranges::find_if(inputs, [&](SymbolId id) { return is_named_as_weight(model.symbols[id]); });
  const auto is_initializer = [](const Symbol& symbol) { return symbol.stored && !symbol.is_literal; };
  if (first == inputs.begin() || std::ranges::any_of(model.symbols, is_initializer)) {
    return 0;
  }
  for (const SymbolId id : std::span(first, inputs.end())) {
    Symbol& symbol = model.symbols[id];
    if (const std::optional<Shape> shape = bound_shape(symbol.declared, {})) {
      symbol.stored = {.element = symbol.declared.element, .shape = *shape};
    }
  }
  return std::erase_if(inputs, [&](SymbolId id) { return model.symbols[id].stored.has_value(); });
}

Parameters count_parameters(const Model& model) {
  Counter counter(model);
  for_each_node(model.graph, [&](const Node& node) { counter.visit(node); });
  return counter.total();
}

}  // namespace oplens::onnx
