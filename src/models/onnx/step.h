// One ONNX node being evaluated, as the rule for its op sees it.
#pragma once

#include <unordered_map>

#include "models/onnx/builder.h"

namespace oplens::onnx {

// Thrown by a rule that cannot know its outputs' shapes. The op is then unknown, which is not an error.
struct Unknowable {
  bool depends_on_data = true;  // otherwise it is a form of the op that has no rule
};

inline void require(bool condition, const char* problem) {
  if (!condition) {
    throw Error(problem);
  }
}

// A shape, or a run of its axes.
using Extents = std::span<const std::int64_t>;

Shape joined(std::initializer_list<Extents> parts);
// From 0, for an axis that may be counted from the end.
std::size_t axis_in(std::int64_t axis, std::int64_t rank);
// The axes listed, or else all.
std::vector<std::size_t> chosen_axes(const Shape& listed, std::int64_t rank);
Shape broadcast(const Shape& a, const Shape& b);
// Its numbers, each as often as broadcasting to `shape` repeats it.
Numbers spread(const Tensor& tensor, const Shape& shape);
// The numbers at first + index · strides, for each index of `shape`.
Numbers strided(const Numbers& numbers, const Shape& shape, const Shape& strides, std::int64_t first = 0);
Shape strides_of(const Shape& shape);
// Whether the numbers of `to` can be worked out from those of `from`.
bool can_fold(const Tensor& from, const Tensor& to);
// They are rounded as its type rounds them. Only for a tensor that is_foldable().
void set_numbers(Tensor& tensor, Numbers numbers);
// Blocks of `block` elements, each with `extra_bits` of scale and zero point.
DataType blocked_type(std::string_view name, std::int64_t bits, std::int64_t block, std::int64_t extra_bits);

class Step {
 public:
  Step(const Node& evaluated, const Model& model, std::vector<Tensor>& tensors, Builder& builder)
      : node(evaluated), model_(model), tensors_(tensors), builder_(builder) {}

  [[nodiscard]] bool has(std::size_t input) const { return node.input(input) != kNone; }
  [[nodiscard]] bool wants(std::size_t output) const {
    return output < node.outputs.size() && node.outputs[output] != kNone;
  }
  [[nodiscard]] const Tensor& in(std::size_t input) const;
  // Those that the node has, of the ones listed or of all.
  [[nodiscard]] std::vector<Tensor> inputs(std::initializer_list<std::size_t> listed) const;
  [[nodiscard]] std::vector<Tensor> inputs() const;

  // An input's contents. These throw Unknowable.
  [[nodiscard]] const Numbers& numbers(std::size_t input) const;
  [[nodiscard]] Shape integers(std::size_t input) const;
  [[nodiscard]] Shape sizes(std::size_t input) const;  // none may be negative
  [[nodiscard]] std::int64_t scalar(std::size_t input) const { return integers(input).at(0); }

  // An attribute, or else the input that replaced it in a later opset.
  [[nodiscard]] Shape list(std::string_view attribute, std::size_t input = kNone, Shape otherwise = {}) const;
  [[nodiscard]] bool flag(std::string_view attribute) const { return node.integer(attribute, 0) != 0; }
  [[nodiscard]] std::size_t axis(std::int64_t otherwise, std::int64_t rank) const {
    return axis_in(node.integer("axis", otherwise), rank);
  }
  [[nodiscard]] Element element(std::string_view attribute, Element otherwise) const {
    return element_numbered(node.integer(attribute, static_cast<std::int64_t>(otherwise)));
  }

  // Adds the work, or folds it if it is constant. Returns its outputs.
  std::vector<Tensor> emit_all(Work work);
  Tensor emit(Work work) { return emit_all(std::move(work)).at(0); }
  Tensor emit(OpKind kind, std::vector<Tensor> operands, Tensor output) {
    return emit({.kind = kind, .inputs = std::move(operands), .outputs = {std::move(output)}});
  }
  // A result that is known from shapes alone.
  void emit_integers(Shape shape, Extents values);
  // An output that takes no work.
  void pass_on(std::size_t output, Tensor tensor);
  // A packed weight, in the type and shape that it stands for.
  Tensor unpacked(const Tensor& weight, TensorType type);

  const Node& node;

 private:
  [[nodiscard]] std::optional<Origin> folded_origin(const Work& work) const;
  [[nodiscard]] const Tensor* weight_behind(const Work& work, const Tensor& output) const;

  const Model& model_;
  std::vector<Tensor>& tensors_;
  Builder& builder_;
};

// Rules index freely with at(): std::out_of_range means that the node is malformed.
using Rule = void (*)(Step&);

// By op_type. ONNX Runtime's ops start with "ms.".
class Rules {
 public:
  // `ops` are separated by spaces.
  void add(std::string_view ops, Rule rule);
  [[nodiscard]] Rule find(const Node& node) const;

 private:
  std::unordered_map<std::string_view, Rule> own_;
  std::unordered_map<std::string_view, Rule> microsoft_;
};

void add_fill_rules(Rules& rules);
void add_index_rules(Rules& rules);
void add_layout_rules(Rules& rules);
void add_math_rules(Rules& rules);
void add_part_rules(Rules& rules);
void add_product_rules(Rules& rules);
void add_transformer_rules(Rules& rules);

}  // namespace oplens::onnx
