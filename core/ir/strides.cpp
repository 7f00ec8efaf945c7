#include "core/ir/strides.h"

#include <fmt/format.h>

namespace pleat {
namespace {

// No program can spell this name, so no dense array is ever taken for a strided one.
Term stride_variable(Term array, size_t dimension) {
    return array.context().variable(
        fmt::format("stride {} of {}", dimension, argument_name(array)));
}

// The rows of an output must not overlap, since they are written in any order.
void add_checks(Term array, const std::vector<Term>& shape, bool is_output,
                std::vector<Term>& checks) {
    constexpr int64_t longest_stride = int64_t{1} << 47;
    Term row = shape.back();
    for (size_t d = shape.size() - 1; d-- > 0;) {
        const Term stride = stride_variable(array, d);
        const std::string subject =
            fmt::format("stride {} of '{}' is {{}}", d, argument_name(array));
        checks.push_back(check(both(0 <= stride, stride <= longest_stride),
                               subject + "; it runs from 0 to 2^47", {stride}));
        if (!is_output) continue;
        checks.push_back(
            check(row <= stride, subject + ", but what it steps over takes {}", {stride, row}));
        row = row + (shape[d] - 1) * stride;
    }
}

}  // namespace

void take_strides(Pipeline& pipeline) {
    if (pipeline.level == Level::Flat)
        throw Error(pipeline.where, "flat IR has its layout already, and cannot take strides");
    std::vector<Parameter> strides;
    std::vector<Term> items;
    for (const auto* group : {&pipeline.inputs, &pipeline.outputs}) {
        for (const auto& [variable, shape] : *group) {
            if (shape.size() < 2) continue;
            for (const Term array : part_variables(variable)) {
                for (size_t d = 0; d + 1 < shape.size(); d++)
                    strides.push_back({stride_variable(array, d), {}});
                add_checks(array, shape, group == &pipeline.outputs, items);
            }
        }
    }
    pipeline.inputs.insert(pipeline.inputs.end(), strides.begin(), strides.end());
    items.push_back(pipeline.body);
    pipeline.body = block(pipeline.context(), items);
}

std::vector<Term> given_strides(const Pipeline& pipeline, Term array) {
    std::vector<Term> strides;
    while (pipeline.is_input(stride_variable(array, strides.size())))
        strides.push_back(stride_variable(array, strides.size()));
    return strides;
}

}  // namespace pleat
