#include "core/elaborate/reduction_call.h"

#include <fmt/format.h>

namespace pleat {
namespace {

struct Named {
    std::string_view name;
    Op op;
};
constexpr std::array reductions{Named{"sum", Op::Add}, Named{"product", Op::Mul},
                                Named{"minimum", Op::Min}, Named{"maximum", Op::Max}};

}  // namespace

bool ReductionCall::is(const Tree& tree, NodeId node) {
    return tree.form(node) == Form::Call &&
           std::ranges::any_of(tree.children(node),
                               [&](NodeId each) { return tree.form(each) == Form::Counter; });
}

ReductionCall ReductionCall::of(const Elaborator& names, NodeId call) {
    const Tree& tree = names.tree();
    const std::vector<NodeId> parts = tree.children(call);
    const std::string_view name = tree.text(parts.front());
    const auto* found = std::ranges::find(reductions, name, &Named::name);
    if (found == reductions.end())
        names.fail(parts.front(), fmt::format("'{}' does not run over a range", name),
                   "sum, product, minimum and maximum do");
    ReductionCall reduction{parts.front(), found->op, {}, parts.back()};
    for (const NodeId each : std::span(parts).subspan(1)) {
        if ((tree.form(each) == Form::Counter) == (each == reduction.value))
            names.fail(each, fmt::format("write {}(i in a..b, ..., value)", name));
        if (each == reduction.value) break;
        const std::vector<NodeId> fields = tree.children(each);
        const std::vector<NodeId> ends = tree.children(fields.back());
        reduction.counters.push_back({each, fields.front(), ends.front(), ends.back()});
    }
    return reduction;
}

}  // namespace pleat
