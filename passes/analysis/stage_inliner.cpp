#include "passes/analysis/stage_inliner.h"

#include <fmt/format.h>

namespace pleat {
namespace {

// Simplifying lets reads of one element, reached by different routes, become one term. It costs
// too much to repeat for each stage of a large value, where only the coordinates get that care.
constexpr int largest_simplified_value = 1'000;
constexpr int largest_simplified_coordinate = 32;

}  // namespace

StageInliner::StageInliner(Compilation& compilation)
    : compilation_(compilation),
      canonical_(compilation.context()),
      terms_before_(compilation.context().term_count()) {
    const Pipeline& pipeline = compilation.pipeline;
    const std::vector<Term> definitions = find_all(pipeline.body, Op::Define);
    for (const Term item : definitions) written_[array_of(item)] = item;
    for (const Term item : definitions) {
        if (is_statement(Define::of(item).value)) written_.erase(array_of(item));
    }
    for (const Parameter& output : pipeline.outputs) written_.erase(output.variable);
    for (const Directive& directive : pipeline.schedule) written_.erase(directive.stage);
    for (const Term window : find_all(pipeline.body, Op::Window)) written_.erase(array_of(window));
}

const Define& StageInliner::definition(Term stage) {
    if (!expanded_.contains(stage))
        expanded_.emplace(stage, Define::of(expanded(written_.at(stage))));
    return expanded_.at(stage);
}

Term StageInliner::expanded(Term term) {
    const auto expand = [&](Term each) {
        if (const auto chosen = TuplePart::match(each)) return part(chosen->tuple, chosen->number);
        const std::optional<Read> access = Read::match(each);
        if (!access || !inlines(access->array)) return each;
        const Define& stage = definition(access->array);
        if (compilation_.context().term_count() - terms_before_ > most_inlined_terms) {
            throw Error(compilation_.pipeline.location_of(stage.array),
                        fmt::format("inlining '{}' makes more than {} terms", stage.array.name(),
                                    most_inlined_terms),
                        "give it, or a stage that it reads, a schedule such as compute_root");
        }
        return value_at(stage, access->coordinates);
    };
    return transform(
        term, [](Term each) { return each.contains(Op::Read); }, expand);
}

// In a chain of stencils each stage makes the same shifts of mostly the same terms, so the results
// of each shift are kept.
Term StageInliner::value_at(const Define& stage, Terms coordinates) {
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

Term StageInliner::rebuilt(Term term, Terms operands) {
    if (operands.empty()) return term;
    const Term result = canonical_.build(Head::of(term), operands);
    if (!result) return with_operands(term, operands);
    const bool is_coordinate =
        result.type() == Elem::Index && result.size() <= largest_simplified_coordinate;
    return is_coordinate ? compilation_.simplify(result) : result;
}

}  // namespace pleat
