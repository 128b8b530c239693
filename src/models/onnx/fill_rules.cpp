// Ops that make a tensor: constants, ranges, windows and random numbers.
#include <algorithm>
#include <cmath>

#include "models/onnx/step.h"

namespace oplens::onnx {
namespace {

void constant_of_shape(Step& step) {
  const Attribute* value = step.node.find("value");
  const Stored fill = value != nullptr && value->tensor
                          ? *value->tensor
                          : Stored{.element = Element::F32, .numbers = std::make_shared<const Numbers>(1)};
  Tensor y{fill.element, step.sizes(0)};
  if (fill.numbers && is_foldable(y.element, y.shape)) {
    set_numbers(y, Numbers(count_of(y.shape), fill.numbers->at(0)));
  }
  step.emit(OpKind::Copy, {}, std::move(y));
}

void range(Step& step) {
  const double start = step.numbers(0).at(0);
  const double delta = step.numbers(2).at(0);
  require(delta != 0, "its step is 0");
  const std::int64_t count = saturated(std::ceil((step.numbers(1).at(0) - start) / delta));
  Tensor y{step.in(0).element, {std::max<std::int64_t>(count, 0)}};
  if (is_foldable(y.element, y.shape)) {
    Numbers numbers(y.shape[0]);
    for (double at = 0; double& number : numbers) {
      number = start + (delta * at++);
    }
    set_numbers(y, std::move(numbers));
  }
  step.emit(OpKind::Copy, {}, std::move(y));
}

void one_hot(Step& step) {
  Shape shape = step.in(0).shape;
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(step.axis(-1, std::ssize(shape) + 1)),
               step.scalar(1));
  step.emit(OpKind::Copy, {step.in(0)}, {step.in(2).element, shape});
}

// Having a part's name keeps it from being folded.
void random(Step& step) {
  const bool is_like = step.has(0);
  step.emit({.kind = OpKind::Elementwise,
             .outputs = {{step.element("dtype", is_like ? step.in(0).element : Element::F32),
                          is_like ? step.in(0).shape : step.list("shape")}},
             .part = "draw"});
}

}  // namespace

void add_fill_rules(Rules& rules) {
  rules.add("ConstantOfShape", constant_of_shape);
  rules.add("Range ms.Range", range);
  rules.add("EyeLike", [](Step& step) {
    step.emit(OpKind::Copy, {}, {step.element("dtype", step.in(0).element), step.in(0).shape});
  });
  rules.add("BlackmanWindow HammingWindow HannWindow", [](Step& step) {
    step.emit(OpKind::Copy, {}, {step.element("output_datatype", Element::F32), {step.scalar(0)}});
  });
  rules.add("OneHot", one_hot);
  rules.add("RandomNormal RandomUniform RandomNormalLike RandomUniformLike Bernoulli", random);
}

}  // namespace oplens::onnx
