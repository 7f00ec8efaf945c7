#include "passes/stages/updates.h"

#include <fmt/format.h>

#include "core/compile/accumulation.h"
#include "core/ir/tuples.h"
#include "core/logic/solver.h"

namespace pleat {
namespace {

// Float `min` and `max` take any grouping too, which Z3 is slow to see.
TermSet links_of(Op op, Term chain) {
    TermSet links;
    for (const Term each : post_order(chain, [op](Term link) { return link.is(op); })) {
        for (const Term operand : each.operands()) {
            if (!operand.is(op)) links.insert(operand);
        }
    }
    return links;
}

// Whether the next value only combines that part of the state with what owes nothing to the state.
bool only_accumulates(Term next, Term part, Terms state, FloatModel model) {
    const Op op = next.is(Op::Sub) ? Op::Add : next.op();
    const auto reads_state = [&](Term term) {
        return std::ranges::any_of(state, [&](Term each) { return uses(term, each); });
    };
    if (!takes_any_order(op, next.elem(), model)) return false;
    while (next.is(op) || (op == Op::Add && next.is(Op::Sub))) {
        if (std::ranges::count_if(next.operands(), reads_state) != 1 ||
            (next.is(Op::Sub) && reads_state(next.right())))
            return false;
        next = *std::ranges::find_if(next.operands(), reads_state);
    }
    return next == part;
}

bool are_one_extreme(Term a, Term b) {
    return (a.is(Op::Min) || a.is(Op::Max)) && links_of(a.op(), a) == links_of(a.op(), b);
}

}  // namespace

Term inside_of(Term step) {
    return step.is(Op::If) ? If::of(step).then : body_of(step);
}

std::vector<Term> steps_of(const Define& define) {
    std::vector<Term> steps;
    for (Term each = define.value; define.is_update() && !each.is(Op::Provide);
         each = inside_of(each))
        steps.push_back(each);
    return steps;
}

Term around(Terms steps, Term statement) {
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
        statement = step->is(Op::If) ? if_then(If::of(*step).condition, statement)
                                     : with_body(*step, statement);
    return statement;
}

std::vector<Term> tests_of_entry(Terms steps, std::vector<Term> unknown) {
    std::vector<Term> tests;
    bool has_skipped = false;
    for (const Term step : steps) {
        if (!step.is(Op::Let)) {
            const Term passes = step.is(Op::If)
                                    ? If::of(step).condition
                                    : Loop::of(step).range.begin < Loop::of(step).range.end;
            const bool is_skipped =
                (has_skipped && passes.reads_memory()) ||
                std::ranges::any_of(unknown, [&](Term each) { return uses(passes, each); });
            if (!is_skipped) tests.push_back(if_then(passes, step));
            has_skipped |= is_skipped;
        }
        std::ranges::copy(bound_variables(step), std::back_inserter(unknown));
    }
    return tests;
}

Define with_own_tests_as_selects(Define define) {
    std::vector<Term> steps = steps_of(define);
    // No loop lies inside such a test. The other tests stay, since they may keep a read in bounds.
    const auto first = std::stable_partition(steps.begin(), steps.end(), [&](Term each) {
        return !each.is(Op::If) || !uses(If::of(each).condition, define.array);
    });
    if (first == steps.end()) return define;
    Term condition = define.array.context().truth(true);
    for (auto each = first; each != steps.end(); ++each)
        condition = both(condition, If::of(*each).condition);
    steps.erase(first, steps.end());
    Provide provide = define.provide();
    const Term old = read(provide.array, provide.coordinates);
    std::vector<Term> parts(old.context().parts(old.type()).size());
    for (size_t i = 0; i < parts.size(); i++) {
        const Term own = part(provide.value, i);
        parts[i] = own.is(Op::Undef) ? own : select(condition, own, part(old, i));
    }
    provide.value = tuple(parts);
    define.value = around(steps, provide.term());
    return define;
}

bool reads_only_its_place(const Define& update) {
    const Provide provide = update.provide();
    const Term place = read(update.array, provide.coordinates);
    return !uses(list(place.context(), provide.coordinates), update.array) &&
           std::ranges::all_of(find_all(update.value, Op::Read), [&](Term each) {
               return array_of(each) != update.array || each == place;
           });
}

std::vector<Term> unknown_parts(Term stage, std::string_view name) {
    std::vector<Term> parts;
    for (const Elem elem : stage.context().parts(stage.type()))
        parts.push_back(stage.context().variable(fmt::format("{}'{}", name, parts.size()), elem));
    return parts;
}

std::vector<Term> next_state(const Define& update, std::vector<Term> state) {
    // The solver knows arrays of one value, so each part gets an array of its own.
    const Term value = with_reads_split(transform(update.provide().value, Op::Read, [&](Term each) {
        return array_of(each) == update.array ? tuple(state) : each;
    }));
    for (size_t i = 0; i < state.size(); i++) {
        if (!part(value, i).is(Op::Undef)) state[i] = part(value, i);
    }
    return state;
}

bool is_accumulation(const Define& written, FloatModel model) {
    if (!reads_only_its_place(written)) return false;
    const Define update = with_own_tests_as_selects(written);
    if (uses(around(steps_of(update), nothing(update.array.context())), update.array)) return false;
    const std::vector<Term> start = unknown_parts(update.array, "state");
    const std::vector<Term> next = next_state(update, start);
    return std::ranges::equal(next, start, [&](Term after, Term before) {
        return only_accumulates(after, before, start, model);
    });
}

bool update_commutes(const Define& written, FloatModel model) {
    if (is_accumulation(written, model)) return true;
    if (!reads_only_its_place(written)) return false;
    const Define update = with_own_tests_as_selects(written);
    Context& context = update.array.context();
    const auto step = [&](const std::vector<Term>& state, std::string_view iteration) {
        TermMap<Term> counters;
        for (const Term each : steps_of(update)) {
            for (const Term counter : bound_variables(each))
                counters[counter] =
                    context.variable(fmt::format("{}'{}", counter.name(), iteration));
        }
        std::vector<Term> next = next_state(update, state);
        // The state already holds the other iteration's counters, under other names.
        for (Term& each : next) each = expand_declared(substitute(each, counters));
        return next;
    };
    const std::vector<Term> start = unknown_parts(update.array, "state");
    const std::vector<Term> one_way = step(step(start, "a"), "b");
    const std::vector<Term> other_way = step(step(start, "b"), "a");
    Solver solver;
    for (size_t i = 0; i < start.size(); i++) {
        if (!are_one_extreme(one_way[i], other_way[i]) &&
            solver.decide({context.truth(true), one_way[i], other_way[i]}, Effort::Compiling)
                    .verdict != Verdict::Yes)
            return false;
    }
    return true;
}

}  // namespace pleat
