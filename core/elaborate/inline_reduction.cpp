#include "core/elaborate/inline_reduction.h"

#include <algorithm>

#include "core/ir/neutral.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

// Written out, a stencil's sum stays in a register, and its loads can be shared and carried.
constexpr int64_t most_written_turns = 32;
constexpr int64_t largest_written_sum = 4'000;

std::optional<int64_t> constant_value(Term term) {
    const std::optional<Scalar> value = term.reads_memory() ? std::nullopt : evaluate(term, {});
    return value ? std::optional(value->bits) : std::nullopt;
}

// Adds the value at each turn, in order. False if a range is not constant, or there are too many.
bool add_turns(const InlineReduction& reduction, TermMap<Term> counters, Values& turns) {
    const size_t depth = counters.size();
    if (depth == reduction.counters.size()) {
        turns.push_back(substitute(reduction.value, counters));
        return std::ssize(turns) <= most_written_turns &&
               std::ssize(turns) * reduction.value.size() <= largest_written_sum;
    }
    const auto begin = constant_value(substitute(reduction.ranges[depth].begin, counters));
    const auto end = constant_value(substitute(reduction.ranges[depth].end, counters));
    if (!begin || !end || *end <= *begin || Wide{*end} - *begin > most_written_turns) return false;
    for (int64_t turn = *begin; turn < *end; turn++) {
        counters[reduction.counters[depth]] = reduction.value.context().index(turn);
        if (!add_turns(reduction, counters, turns)) return false;
    }
    return true;
}

Values used_by(const InlineReduction& reduction, Values outer) {
    const Term ends = list(reduction.value.context(), reduction.ranges);
    std::erase_if(outer,
                  [&](Term each) { return !uses(reduction.value, each) && !uses(ends, each); });
    return outer;
}

// One with no coordinates is computed once, at the root, and takes along the tests that can go
// there.
Term guarded(const InlineReduction& reduction, Term loops) {
    for (const Term condition : reduction.guards) {
        const auto is_used = [&](Term each) { return uses(condition, each); };
        if (!condition.reads_memory() && std::ranges::none_of(reduction.outer, is_used))
            loops = if_then(condition, loops);
    }
    return loops;
}

}  // namespace

Term reduced(StageProgram& program, NodeId node, std::string_view name,
             const InlineReduction& reduction) {
    const auto& [op, outer, counters, ranges, value, guards] = reduction;
    Context& context = value.context();
    const Term neutral = context.constant(neutral_of(op, value.elem()));
    if (Values turns; add_turns(reduction, {}, turns)) {
        // Only a float sum's start shows: it takes the sign from a zero.
        if (op == Op::Add && floats.has(value.elem())) turns.insert(turns.begin(), neutral);
        Term total = turns.front();
        for (const Term each : Terms(turns).subspan(1)) total = make(op, {total, each});
        return total;
    }
    const Values coordinates = used_by(reduction, outer);
    const Term stage =
        program.array_variable(node, program.unused_name(name), value.type(), coordinates.size());
    const Term total = read(stage, coordinates);
    const Term step = Provide{stage, coordinates, make(op, {total, value})}.term();
    program.add(node, Define{{coordinates, stage, neutral}}.term());
    const Term loops = serial_loops(counters, ranges, step);
    program.add(
        node, Define{{coordinates, stage, coordinates.empty() ? guarded(reduction, loops) : loops}}
                  .term());
    if (!coordinates.empty()) program.reductions.push_back(stage);
    return total;
}

void schedule_reductions(StageProgram& program) {
    std::vector<Directive>& schedule = program.pipeline.schedule;
    for (const Term stage : program.reductions) {
        if (std::ranges::count(schedule, stage, &Directive::stage) == 0)
            schedule.push_back(
                {stage, -1, "compute_inline", {}, program.pipeline.location_of(stage)});
    }
}

}  // namespace pleat
