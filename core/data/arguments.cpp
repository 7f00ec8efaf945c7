#include "core/data/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/syntax/print.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

std::vector<int64_t> shape_of(const Pipeline& pipeline, const Parameter& parameter,
                              const TermMap<Scalar>& scalars) {
    std::vector<int64_t> shape;
    for (const Term size : parameter.shape) {
        const std::optional<Scalar> value = evaluate(size, scalars);
        if (!value || value->bits < 0) {
            throw Error(
                pipeline.location_of(parameter.variable),
                fmt::format("the size {} of '{}' {}", expression_text(size),
                            argument_name(parameter.variable),
                            value ? fmt::format("comes to {}, which is negative", value->bits)
                                  : "overflows"),
                value ? "an input may be too small" : "");
        }
        shape.push_back(value->bits);
    }
    return shape;
}

}  // namespace

Call prepare_call(const Pipeline& pipeline, const Arrays& inputs) {
    Call call;
    for (const auto& [variable, shape] : pipeline.inputs) {
        const Location where = pipeline.location_of(variable);
        const auto given = inputs.find(std::string(variable.name()));
        if (given == inputs.end())
            throw Error(where, fmt::format("the input '{}' has no value", variable.name()));
        const Array& array = given->second;
        if (array.elem() != variable.elem() || array.shape().size() != shape.size()) {
            throw Error(
                where,
                fmt::format("the input '{}' needs {} dimensions of {}, but was given {} of {}",
                            variable.name(), shape.size(), name_of(variable.elem()),
                            array.shape().size(), name_of(array.elem())));
        }
        if (!variable.type().is_array()) call.scalars[variable] = array[0];
    }
    for (const auto& [variable, shape] : pipeline.inputs) {
        for (size_t i = 0; i < shape.size(); i++) {
            if (shape[i].is(Op::Var))
                call.scalars.try_emplace(
                    shape[i],
                    Scalar{Elem::Index, inputs.at(std::string(variable.name())).shape()[i]});
        }
    }
    for (const Parameter& input : pipeline.inputs) {
        const std::vector<int64_t> needed = shape_of(pipeline, input, call.scalars);
        const std::vector<int64_t>& given = inputs.at(std::string(input.variable.name())).shape();
        if (needed == given) continue;
        throw Error(
            pipeline.location_of(input.variable),
            fmt::format("the input '{}' has shape [{}], but needs [{}]", input.variable.name(),
                        fmt::join(given, ", "), fmt::join(needed, ", ")));
    }
    for (const Parameter& output : pipeline.outputs) {
        const std::vector<int64_t> shape = shape_of(pipeline, output, call.scalars);
        for (const Term part : part_variables(output.variable)) {
            try {
                call.outputs[argument_name(part)] = Array(part.elem(), shape);
            } catch (const std::bad_alloc&) {
                throw Error(
                    pipeline.location_of(output.variable),
                    fmt::format("there is not enough memory for the output '{}', of shape [{}]",
                                argument_name(part), fmt::join(shape, ", ")));
            }
        }
    }
    return call;
}

std::string filled_message(std::string_view message, std::span<const int64_t> values) {
    std::string text(message);
    for (const int64_t value : values) text.replace(text.find("{}"), 2, std::to_string(value));
    return text;
}

}  // namespace pleat
