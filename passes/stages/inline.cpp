#include "passes/stages/inline.h"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/term/canonical.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// Simplifying lets reads of one element, reached by different routes, become one term. It costs
// too much to repeat for each stage of a large value, where only the coordinates get that care.
constexpr int largest_simplified_value = 1'000;
constexpr int largest_simplified_coordinate = 32;

// A stage's value at other coordinates. In a chain of stencils each stage makes the same shifts of
// mostly the same terms, so the results of each shift are kept.
class ShiftedValues {
public:
    explicit ShiftedValues(Compilation& compilation)
        : compilation_(compilation), canonical_(compilation.context()) {}

    Term at(const Define& stage, Terms coordinates) {
        Context& context = compilation_.context();
        auto& done = by_shift_[list(
            context, std::array{list(context, stage.coordinates), list(context, coordinates)})];
        for (size_t d = 0; d < coordinates.size(); d++)
            done[stage.coordinates[d]] = compilation_.simplify(coordinates[d]);
        std::vector<Term> operands;
        for (const Term term :
             post_order(stage.value, [&](Term each) { return !done.contains(each); })) {
            operands.clear();
            for (const Term operand : term.operands()) operands.push_back(done.at(operand));
            done[term] = rebuilt(term, operands);
        }
        const Term value = done.at(stage.value);
        return value.size() <= largest_simplified_value ? compilation_.simplify(value) : value;
    }

private:
    Term rebuilt(Term term, Terms operands) {
        if (operands.empty()) return term;
        const Term result = canonical_.build(Head::of(term), operands);
        if (!result) return with_operands(term, operands);
        const bool is_coordinate =
            result.type() == Elem::Index && result.size() <= largest_simplified_coordinate;
        return is_coordinate ? compilation_.simplify(result) : result;
    }

    Compilation& compilation_;
    Canonicaliser canonical_;
    TermMap<boost::unordered_flat_map<Term, Term, std::hash<Term>>> by_shift_;
};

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
    ShiftedValues values(compilation);
    const auto expand = [&](Term read) {
        const auto found = inlined.find(read[0]);
        if (found == inlined.end()) return read;
        require_room_to_inline(pipeline, read[0], terms_before);
        return values.at(found->second, coordinates_of(read));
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
