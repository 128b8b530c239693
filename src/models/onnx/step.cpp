#include "models/onnx/step.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"

namespace oplens::onnx {
namespace {

Shape whole_numbers(const Numbers& numbers) {
  Shape integers(numbers.size());
  std::ranges::transform(numbers, integers.begin(), saturated);
  return integers;
}

void check_size(const Tensor& tensor) {
  require(tensor.shape.size() <= kHighestRank, "its result passes the limit of 32 dimensions");
  require(std::ranges::all_of(tensor.shape, [](std::int64_t size) { return times(size, 1) >= 0; }),
          "its result would have a negative size");
  count_of(tensor.shape);
}

}  // namespace

Shape joined(std::initializer_list<Extents> parts) {
  Shape shape;
  for (const Extents part : parts) {
    shape.insert(shape.end(), part.begin(), part.end());
  }
  return shape;
}

std::size_t axis_in(std::int64_t axis, std::int64_t rank) {
  require(axis >= -rank && axis < rank, "an axis is out of range");
  return axis < 0 ? axis + rank : axis;
}

std::vector<std::size_t> chosen_axes(const Shape& listed, std::int64_t rank) {
  std::vector<std::size_t> axes(listed.empty() ? rank : listed.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::transform(listed, axes.begin(), [&](std::int64_t axis) { return axis_in(axis, rank); });
  return axes;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() < b.size() ? b : a;
  const Shape& shorter = a.size() < b.size() ? a : b;
  for (std::size_t axis = result.size() - shorter.size(); const std::int64_t size : shorter) {
    std::int64_t& merged = result[axis++];
    require(merged == size || merged == 1 || size == 1, "the shapes do not broadcast");
    merged = merged == 1 ? size : merged;
  }
  return result;
}

Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    strides[axis - 1] = times(strides[axis], shape[axis]);
  }
  return strides;
}

Numbers strided(const Numbers& numbers, const Shape& shape, const Shape& strides, std::int64_t first) {
  Numbers result(count_of(shape));
  for (std::int64_t index = 0; double& number : result) {
    std::int64_t rest = index++;
    std::int64_t at = first;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      at += times(rest % shape[axis], strides[axis]);
    }
    number = numbers.at(at);
  }
  return result;
}

Numbers spread(const Tensor& tensor, const Shape& shape) {
  Shape strides = strides_of(tensor.shape);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = tensor.shape[axis] == 1 ? 0 : strides[axis];
  }
  strides.insert(strides.begin(), shape.size() - strides.size(), 0);
  return strided(*tensor.numbers, shape, strides);
}

bool can_fold(const Tensor& from, const Tensor& to) {
  return from.numbers && is_foldable(to.element, to.shape);
}

void set_numbers(Tensor& tensor, Numbers numbers) {
  for (double& number : numbers) {
    if (tensor.element == Element::Bool) {
      number = number != 0 ? 1 : 0;
    } else if (tensor.element == Element::F32) {
      number = static_cast<float>(number);
    } else if (tensor.element != Element::F64) {
      number = std::trunc(number);
    }
  }
  tensor.numbers = std::make_shared<const Numbers>(std::move(numbers));
}

DataType blocked_type(std::string_view name, std::int64_t bits, std::int64_t block, std::int64_t extra_bits) {
  require(bits > 0 && bits <= 128 && block > 0 && block <= (1 << 20),
          "its bits or block size are out of range");
  // Eight blocks are always whole bytes.
  return {.name = fmt::format("{}_b{}", name, block),
          .block_elements = static_cast<std::uint32_t>(8 * block),
          .block_bytes = static_cast<std::uint32_t>((block * bits) + extra_bits)};
}

const Tensor& Step::in(std::size_t input) const {
  require(has(input), "an input is missing");
  return tensors_[node.inputs[input]];
}

std::vector<Tensor> Step::inputs(std::initializer_list<std::size_t> listed) const {
  std::vector<Tensor> present;
  present.reserve(listed.size());
  for (const std::size_t input : listed) {
    if (has(input)) {
      present.push_back(in(input));
    }
  }
  return present;
}

std::vector<Tensor> Step::inputs() const {
  std::vector<Tensor> present;
  present.reserve(node.inputs.size());
  for (const SymbolId id : node.inputs) {
    if (id != kNone) {
      present.push_back(tensors_[id]);
    }
  }
  return present;
}

const Numbers& Step::numbers(std::size_t input) const {
  if (!in(input).numbers) {
    throw Unknowable{};
  }
  return *in(input).numbers;
}

Shape Step::integers(std::size_t input) const { return whole_numbers(numbers(input)); }

Shape Step::sizes(std::size_t input) const {
  Shape shape = integers(input);
  require(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }), "a size is negative");
  return shape;
}

Shape Step::list(std::string_view attribute, std::size_t input, Shape otherwise) const {
  if (const Attribute* found = node.find(attribute)) {
    return whole_numbers(found->numbers);
  }
  return has(input) ? integers(input) : std::move(otherwise);
}

// Nothing if the work must be done at run time.
std::optional<Origin> Step::folded_origin(const Work& work) const {
  if (!work.part.empty() || work.kind == OpKind::Unknown) {
    return std::nullopt;
  }
  const auto is_stored = [](const Tensor& tensor) { return tensor.origin == Origin::Stored; };
  if (std::ranges::all_of(node.inputs, [&](SymbolId id) { return id == kNone || is_stored(tensors_[id]); })) {
    return Origin::Stored;
  }
  if (std::ranges::all_of(work.outputs, [](const Tensor& tensor) { return tensor.numbers != nullptr; })) {
    return Origin::Sizes;
  }
  // A part of a weight is that weight, even if the sizes choose the part.
  const bool selects = work.kind == OpKind::View || node.op == "Slice";
  return selects && std::ranges::all_of(work.inputs, is_stored) ? std::optional(Origin::Stored)
                                                                : std::nullopt;
}

// The one weight that a folded result is another form of, so that a tied weight is held once.
const Tensor* Step::weight_behind(const Work& work, const Tensor& output) const {
  if (work.inputs.empty() || !work.inputs[0].is_known() || node.op == "QuantizeLinear") {
    return nullptr;
  }
  const Tensor& first = work.inputs[0];
  const bool is_alone = std::ranges::all_of(std::span(work.inputs).subspan(1), [](const Tensor& other) {
    return count_of(other.shape) == 1 || other.element == Element::I64;
  });
  return is_alone && count_of(output.shape) <= count_of(first.shape) ? &first : nullptr;
}

std::vector<Tensor> Step::emit_all(Work work) {
  std::ranges::for_each(work.outputs, check_size);
  const std::optional<Origin> folded = folded_origin(work);
  const bool keeps_all = work.first_output == kNone;
  std::vector<Tensor> kept;
  for (std::size_t at = 0; at < work.outputs.size(); ++at) {
    const std::size_t index = work.first_output + at;
    if (at > 0 && !keeps_all && !wants(index)) {
      continue;
    }
    Tensor& output = kept.emplace_back(std::move(work.outputs[at]));
    output.origin = folded.value_or(Origin::Data);
    if (const Tensor* weight = folded == Origin::Stored ? weight_behind(work, output) : nullptr) {
      output.slot = weight->slot;
      output.is_dequantised = weight->is_dequantised;
    } else {
      builder_.give_slot(output,
                         wants(index) ? model_.symbols[node.outputs[index]].name
                                      : fmt::format("{:.200}/{}", node.name, work.part),
                         folded ? Storage::Weight : Storage::Activation);
    }
    if (wants(index)) {
      tensors_[node.outputs[index]] = output;
    }
  }
  work.outputs = std::move(kept);
  if (!folded) {
    builder_.add(node, work);
  }
  return std::move(work.outputs);
}

void Step::emit_integers(Shape shape, Extents values) {
  Tensor result{Element::I64, std::move(shape)};
  set_numbers(result, Numbers(values.begin(), values.end()));
  emit(OpKind::Copy, {}, std::move(result));
}

void Step::pass_on(std::size_t output, Tensor tensor) {
  if (wants(output)) {
    tensors_[node.outputs[output]] = std::move(tensor);
  }
}

Tensor Step::unpacked(const Tensor& weight, TensorType type) {
  Tensor result = weight.seen_as(type.shape);
  check_size(result);
  require(weight.is_known(), "its weight is not a tensor");
  result.is_dequantised = true;
  // It may be a part of its slot, or the slot transposed.
  if (const TensorType& whole = builder_.type_in(weight.slot); type.shape == weight.shape) {
    type.shape = whole.shape;
  }
  builder_.retype(weight.slot, std::move(type));
  return result;
}

void Rules::add(std::string_view ops, Rule rule) {
  while (!ops.empty()) {
    const std::string_view op = take_until(ops, ' ');
    if (op.starts_with("ms.")) {
      microsoft_[op.substr(3)] = rule;
    } else {
      own_[op] = rule;
    }
  }
}

Rule Rules::find(const Node& node) const {
  const auto& rules = node.domain.empty() ? own_ : microsoft_;
  const auto found = rules.find(node.op);
  return found != rules.end() && (node.domain.empty() || node.domain == "com.microsoft") ? found->second
                                                                                         : nullptr;
}

}  // namespace oplens::onnx
