#include "passes/stages/inline.h"

#include <fmt/core.h>

#include "core/ir/canonical.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int largest_simplified = 10'000;

// Simplifying lets reads of one element, reached by different routes, become one term. In a large
// value, which each further stage would simplify again, only the coordinates get that care.
Term value_at(Compilation& compilation, Term value, const TermMap<Term>& coordinates) {
    if (value.size() <= largest_simplified)
        return compilation.simplify(substitute(value, coordinates));
    Canonicaliser canonical(value.context());
    return transform(value, nullptr, [&](Term each) {
        if (each.is(Op::Var)) return coordinates.contains(each) ? coordinates.at(each) : each;
        if (each.elem() == Elem::Index) return compilation.simplify(each);
        return canonical.build(Head::of(each), each.operands());
    });
}

}  // namespace

void require_room_to_inline(const Pipeline& pipeline, Term stage, size_t terms_before) {
    if (stage.context().term_count() - terms_before <= most_inlined_terms) return;
    throw Error(
        pipeline.location_of(stage),
        fmt::format("inlining '{}' makes more than {} terms", stage.name(), most_inlined_terms),
        "give it, or a stage that it reads, a schedule such as compute_root");
}

TermSet stages_with_storage(const Pipeline& pipeline) {
    TermSet kept;
    for (const Parameter& output : pipeline.outputs) kept.insert(output.variable);
    for (const Directive& directive : pipeline.schedule) kept.insert(directive.stage);
    for (const Term window : find_all(pipeline.body, Op::Window)) kept.insert(window[0]);
    for (const Term item : find_all(pipeline.body, Op::Define)) {
        if (is_statement(item.last())) kept.insert(item[1]);
    }
    return kept;
}

void inline_stages(Compilation& compilation) {
    Pipeline& pipeline = compilation.pipeline;
    const TermSet kept = stages_with_storage(pipeline);
    const size_t terms_before = compilation.context().term_count();
    TermMap<Define> inlined;
    const auto expand = [&](Term read) {
        const auto found = inlined.find(read[0]);
        if (found == inlined.end()) return read;
        require_room_to_inline(pipeline, read[0], terms_before);
        TermMap<Term> values;
        for (size_t d = 0; d < found->second.coordinates.size(); d++)
            values[found->second.coordinates[d]] = coordinates_of(read)[d];
        return value_at(compilation, found->second.value, values);
    };
    std::vector<Term> items;
    for (const Term item : list_operands(Op::Block, pipeline.body)) {
        const Term expanded = transform(
            item, [](Term each) { return each.contains(Op::Read); },
            [&](Term each) {
                return each.is(Op::Read)
                           ? expand(each)
                           : (each.is(Op::Part) ? part(each[0], each.payload()) : each);
            });
        if (item.is(Op::Define) && !kept.contains(item[1])) {
            inlined.emplace(item[1], Define::of(expanded));
        } else {
            items.push_back(expanded);
        }
    }
    pipeline.body = block(compilation.context(), items);
}

}  // namespace pleat
