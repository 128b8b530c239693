// Ops that read or write the elements that indices choose.
#include <algorithm>

#include "models/onnx/step.h"

namespace oplens::onnx {
namespace {

void slice(Step& step) {
  const Tensor& x = step.in(0);
  const Shape starts = step.list("starts", 1);
  const Shape ends = step.list("ends", 2);
  const Shape axes = step.list("axes", 3);
  const Shape steps = step.list("steps", 4, Shape(starts.size(), 1));
  Tensor y{x.element, x.shape};
  Shape strides = strides_of(x.shape);
  std::int64_t first = 0;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    const std::size_t axis = axis_in(axes.empty() ? static_cast<std::int64_t>(at) : axes.at(at), x.rank());
    const std::int64_t size = y.shape[axis];
    const std::int64_t by = steps.at(at);
    require(by != 0, "a step is 0");
    const auto bound = [&](std::int64_t index, std::int64_t lowest) {
      return std::min(std::max(index < 0 ? index + size : index, lowest), by > 0 ? size : size - 1);
    };
    const std::int64_t start = bound(starts[at], 0);
    const std::int64_t distance = by > 0 ? bound(ends.at(at), 0) - start : start - bound(ends.at(at), -1);
    y.shape[axis] = distance > 0 ? ((distance - 1) / std::abs(by)) + 1 : 0;
    first += times(start, strides[axis]);
    strides[axis] = y.shape[axis] > 1 ? times(strides[axis], by) : 0;
  }
  if (can_fold(x, y)) {
    set_numbers(y, strided(*x.numbers, y.shape, strides, first));
  }
  step.emit(OpKind::Copy, {x.seen_as(y.shape)}, y);
}

Shape gathered_shape(const Shape& table, std::size_t axis, const Shape& indices) {
  return joined({Extents(table).first(axis), indices, Extents(table).subspan(axis + 1)});
}

void gather(Step& step) {
  const Tensor& table = step.in(0);
  const Tensor& indices = step.in(1);
  const std::size_t axis = step.axis(0, table.rank());
  Tensor y{table.element, gathered_shape(table.shape, axis, indices.shape)};
  if (indices.numbers && can_fold(table, y) && count_of(y.shape) > 0) {
    const std::int64_t size = table.shape[axis];
    const std::int64_t width = strides_of(table.shape)[axis];
    Numbers numbers;
    for (std::int64_t row = 0; row < count_of(Extents(table.shape).first(axis)); ++row) {
      for (const double index : *indices.numbers) {
        const auto at = static_cast<std::int64_t>(axis_in(saturated(index), size));
        std::copy_n(table.numbers->begin() + (((row * size) + at) * width), width,
                    std::back_inserter(numbers));
      }
    }
    set_numbers(y, std::move(numbers));
  }
  step.emit(OpKind::Gather, {table, indices}, std::move(y));
}

void gather_quantised(Step& step) {
  const Tensor& scales = step.in(2);
  const bool is_packed = step.in(0).element == Element::U8;
  const std::int64_t bits = is_packed ? step.node.integer("bits", 4) : traits_of(step.in(0).element).bits;
  const DataType type = blocked_type(
      is_packed ? "u" + std::to_string(bits) : traits_of(step.in(0).element).name, bits,
      step.node.integer("block_size", 128), traits_of(scales.element).bits + (step.has(3) ? bits : 0));
  Shape shape = step.in(0).shape;
  shape.at(shape.size() - 1) *= is_packed ? 8 / bits : 1;
  const std::size_t axis = axis_in(step.node.integer("gather_axis", 0), std::ssize(shape));
  step.emit(OpKind::Gather, {step.unpacked(step.in(0), {type, shape}), step.in(1)},
            {scales.element, gathered_shape(shape, axis, step.in(1).shape)});
}

void gather_nd(Step& step) {
  const Tensor& table = step.in(0);
  const Shape& indices = step.in(1).shape;
  const std::int64_t used = step.node.integer("batch_dims", 0) + indices.at(indices.size() - 1);
  require(used >= 0 && used <= table.rank(), "its indices have more axes than the data");
  step.emit(OpKind::Gather, step.inputs(),
            {table.element,
             joined({Extents(indices).first(indices.size() - 1), Extents(table.shape).subspan(used)})});
}

}  // namespace

void add_index_rules(Rules& rules) {
  rules.add("Slice", slice);
  rules.add("Gather", gather);
  rules.add("ms.GatherBlockQuantized", gather_quantised);
  rules.add("GatherND ms.GatherND", gather_nd);
  rules.add("GatherElements", [](Step& step) {
    step.emit(OpKind::Gather, step.inputs(), {step.in(0).element, step.in(1).shape});
  });
  // ONNX's scatters leave their input as it is, so they copy all of it.
  rules.add("Scatter ScatterElements ScatterND ReverseSequence MemcpyToHost MemcpyFromHost", [](Step& step) {
    step.emit(OpKind::Copy, step.inputs(), {step.in(0).element, step.in(0).shape});
  });
  rules.add("TensorScatter", [](Step& step) {
    step.emit(OpKind::Scatter, step.inputs({1, 2}), {step.in(0).element, step.in(0).shape});
  });
  rules.add("NonZero Unique Compress NonMaxSuppression", [](Step&) { throw Unknowable{}; });
}

}  // namespace oplens::onnx
