#include "rulegen/prove/states.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/ir/statement.h"
#include "rulegen/prove/lanes.h"

namespace pleat {

Term StateTheory::unknown(std::string_view name, Elem elem) {
    return context_.variable(fmt::format("{}'{}", name, unknowns_++), elem);
}

Term StateTheory::call(std::string_view function, Elem result, const std::vector<Term>& arguments) {
    return read(
        context_.variable(fmt::format("{}'", function), Type(result).array(arguments.size())),
        arguments);
}

Term StateTheory::axioms() {
    for (const auto& [from, to] : carried_) {
        Term all = context_.truth(true);
        for (const Question& question : questions_) {
            const Reading here = answer(question, from);
            const Reading there = answer(question, to);
            all = both(
                all, implies(here.is_allowed, both(there.is_allowed, eq(here.token, there.token))));
        }
        if (!questions_.empty()) assume(implies(both(0 < from, 0 < to), all));
    }
    instantiate_lanes();
    return axioms_.size() == 1 ? axioms_.front() : make(Op::And, axioms_);
}

Term StateTheory::in_every_lane(Term claim) {
    if (!uses(claim, lane())) return claim;
    auto known = std::ranges::find(lane_claims_, claim, &std::pair<Term, Term>::first);
    if (known == lane_claims_.end()) {
        known = lane_claims_.emplace(known, claim, unknown("lane"));
        assume(is_below(known->second, lane_count(context_)));
    }
    return substitute(claim, lane(), known->second);
}

// A claim that holds in every lane does at both ends, and wherever another might fail.
void StateTheory::instantiate_lanes() {
    if (lane_claims_.empty()) return;
    std::vector<Term> lanes{context_.index(0), lane_count(context_) - 1};
    for (const auto& [claim, witness] : lane_claims_) lanes.push_back(witness);
    for (const auto& [claim, witness] : lane_claims_) {
        Term all = context_.truth(true);
        for (const Term each : lanes) all = both(all, substitute(claim, lane(), each));
        assume(implies(substitute(claim, lane(), witness), all));
    }
}

Term StateTheory::are_alike(Term a, Term b) {
    return eq(call("the bits", Elem::Index, {a}), call("the bits", Elem::Index, {b}));
}

Term StateTheory::number_of_vector(Term vector) {
    const Term number = unknown("vector");
    for (const auto& [other, its_number] : vectors_) {
        if (other == vector) return its_number;
    }
    for (const auto& [other, its_number] : vectors_) {
        if (other.elem() == vector.elem())
            assume(implies(in_every_lane(are_alike(vector, other)), eq(number, its_number)));
    }
    return vectors_.emplace_back(vector, number).second;
}

Term StateTheory::last_lane_of(Term slot, Term when) {
    Term& function = last_lanes_[list(context_, std::array{slot, when})];
    if (function) return function;
    function =
        context_.variable(fmt::format("last lane {}'", unknowns_++), Type(Elem::Index).array(1));
    const Term last = read(function, std::array{slot});
    const Term stores_there =
        both(substitute(when, lane(), last), eq(substitute(slot, lane(), last), slot));
    assume(in_every_lane(
        implies(when, both(Range{lane(), lane_count(context_)}.holds(last), stores_there))));
    return function;
}

Term StateTheory::any_state() {
    const Term state = unknown("state");
    assume(0 < state);
    return state;
}

Term StateTheory::number(const State& state) {
    if (state.writes.empty() && state.gifts.empty()) return state.history;
    std::vector<Term> parts{state.history};
    for (const State::Write& write : state.writes)
        parts.insert(parts.end(), {write.when, write.place.element, write.value});
    for (const auto& [semaphore, permits] : state.gifts)
        parts.insert(parts.end(), {semaphore, permits});
    Term& known = numbers_[list(context_, parts)];
    if (known) return known;

    known = select(0 < state.history, any_state(), state.history);
    assume(implies(amount_to_the_same(state, State(state.history)), eq(known, state.history)));
    for (const auto& [other, its_number] : numbered_)
        assume(implies(amount_to_the_same(state, other), eq(known, its_number)));
    numbered_.emplace_back(state, known);
    return known;
}

Term StateTheory::amount_to_the_same(const State& a, const State& b) {
    if (!a.writes.empty() && !b.writes.empty() &&
        a.writes.front().value.elem() != b.writes.front().value.elem())
        return context_.truth(false);
    const auto given = [&](const State& state, Term semaphore) {
        Term total = context_.index(0);
        for (const State::Gift& gift : state.gifts)
            total = total + select(eq(gift.semaphore, semaphore), gift.permits, context_.index(0));
        return total;
    };
    Term same = eq(a.history, b.history);
    for (const State* side : {&a, &b}) {
        for (const auto& [when, place, value, last_lane] : side->writes) {
            const Content first = content(a, place, value.elem());
            const Content second = content(b, place, value.elem());
            const Term agree =
                both(both(first.is_held, second.is_held), are_alike(first.value, second.value));
            const Term counts = both(when, content(*side, place, value.elem()).is_held);
            same = both(same, in_every_lane(implies(counts, agree)));
        }
        for (const State::Gift& gift : side->gifts)
            same = both(same, eq(given(a, gift.semaphore), given(b, gift.semaphore)));
    }
    return same;
}

State StateTheory::choice(Term condition, State then, State otherwise) {
    if (!then.writes.empty()) settle_all_but_writes_of(otherwise, then.writes.front().value.elem());
    if (!otherwise.writes.empty() && !then.gifts.empty()) settle(then);
    State joined(then.history == otherwise.history
                     ? then.history
                     : select(condition, then.history, otherwise.history));
    for (const auto& [arm, is_taken] :
         {std::pair(&then, condition), std::pair(&otherwise, negation(condition))}) {
        for (const State::Write& write : arm->writes)
            joined.writes.emplace_back(write).when = both(is_taken, write.when);
        for (const auto& [semaphore, permits] : arm->gifts)
            joined.gifts.push_back({semaphore, select(is_taken, permits, context_.index(0))});
    }
    return joined;
}

std::pair<State, std::vector<State::Write>> StateTheory::split(State state,
                                                               const std::vector<Spared>& spared) {
    std::vector<State::Write> apart;
    for (State::Write& write : state.writes) {
        Term is_spared = context_.truth(false);
        for (const auto& [place, elem] : spared) {
            if (elem == write.value.elem())
                is_spared = either(is_spared, eq(place.slot, write.place.slot));
        }
        if (is_spared.is_constant(0)) continue;
        apart.emplace_back(write).when = both(write.when, is_spared);
        write.when = both(write.when, negation(is_spared));
    }
    return {state, apart};
}

State StateTheory::after(const State& state, std::string_view step, std::vector<Term> arguments,
                         const std::vector<Spared>& spared) {
    const auto [others, delayed] = split(state, spared);
    const Term before = number(others);
    arguments.push_back(before);
    State next(select(0 < before, call(step, Elem::Index, arguments), before));
    next.writes = delayed;
    for (const auto& [place, elem] : spared) {
        const bool is_split = !state.writes.empty() && state.writes.front().value.elem() == elem;
        const Term origin = is_split ? state.history : before;
        assume_unchanged(Spared{place, elem}, origin, next.history);
        assume(implies(0 < next.history,
                       eq(may_write(place, elem, origin), may_write(place, elem, next.history))));
    }
    return next;
}

void StateTheory::assume_unchanged(const Question& question, Term from, Term to) {
    const Reading here = answer(question, from);
    const Reading there = answer(question, to);
    assume(implies(both(0 < from, 0 < to),
                   both(eq(here.is_allowed, there.is_allowed), eq(here.token, there.token))));
}

void StateTheory::assume_unchanged(std::string_view expression, const std::vector<Term>& arguments,
                                   Term from, Term to) {
    assume_unchanged(Question{std::string(expression), arguments}, from, to);
}

StateTheory::Question StateTheory::about_element(Place place, Elem elem) {
    return {fmt::format("an element of {}", name_of(elem)), {place.element}};
}

Term StateTheory::may_write(Place place, Elem elem, Term history) {
    return call(fmt::format("may write {}", name_of(elem)), Elem::Bool, {place.element, history});
}

void StateTheory::undefined_unless(State& state, Term condition) {
    state.history = select(either(condition, state.history <= 0), state.history, context_.index(0));
}

void StateTheory::fail_unless(State& state, Term condition) {
    state.history = select(either(condition, state.history <= 0), state.history, -number(state));
}

StateTheory::Reading StateTheory::answer(const Question& question, Term history) {
    std::vector<Term> arguments = question.arguments;
    arguments.push_back(history);
    return {call("may read " + question.name, Elem::Bool, arguments),
            call("token of " + question.name, Elem::Index, arguments)};
}

StateTheory::Reading StateTheory::ask(Question question, Term history) {
    const Reading reading = answer(question, history);
    if (std::ranges::count(questions_, question) == 0) questions_.push_back(std::move(question));
    return reading;
}

Term StateTheory::observe(State& state, std::string_view expression, Elem elem,
                          const std::vector<Term>& arguments, const std::vector<Spared>& spared) {
    const Reading reading =
        ask({std::string(expression), arguments}, number(split(state, spared).first));
    undefined_unless(state, reading.is_allowed);
    return call("the value", elem, {reading.token});
}

StateTheory::Content StateTheory::content(const State& state, Place place, Elem elem) {
    const Reading old = ask(about_element(place, elem), state.history);
    Content found{old.is_allowed, call("the value", elem, {old.token})};
    for (const State::Write& write : state.writes) {
        const Term last = write.last_lane ? read(write.last_lane, std::array{place.slot}) : Term();
        const auto there = [&](Term part) { return last ? substitute(part, lane(), last) : part; };
        Term is_hit = both(there(write.when), eq(there(write.place.slot), place.slot));
        if (last) is_hit = both(is_below(last, lane_count(context_)), is_hit);
        found = {select(is_hit, eq(there(write.place.element), place.element), found.is_held),
                 select(is_hit, there(write.value), found.value)};
    }
    return found;
}

// Nothing is known of how arrays of two types overlap.
void StateTheory::settle_all_but_writes_of(State& state, Elem elem) {
    if (state.writes.empty() || state.writes.front().value.elem() != elem) settle(state);
}

Term StateTheory::load(State& state, Place place, Elem elem, Term when) {
    State seen = state;
    settle_all_but_writes_of(seen, elem);
    const Content found = content(seen, place, elem);
    undefined_unless(state, in_every_lane(implies(when, found.is_held)));
    return select(when, found.value, context_.constant({elem, 0}));
}

void StateTheory::store(State& state, Place place, Term value, Term when) {
    settle_all_but_writes_of(state, value.elem());
    undefined_unless(state,
                     in_every_lane(implies(when, may_write(place, value.elem(), state.history))));
    const bool has_lanes = uses(list(context_, std::array{place.slot, value, when}), lane());
    state.writes.push_back(
        {when, place, value, has_lanes ? last_lane_of(place.slot, when) : Term()});
}

void StateTheory::acquire(State& state, Term semaphore, Term permits) {
    const Term before = number(state);
    const Term later = after(state, "an acquire", {semaphore, permits}).history;
    carry_reads(before, later);
    state = choice(0 < permits, State(later), state);
}

void StateTheory::release(State& state, Term semaphore, Term permits) {
    if (!state.writes.empty()) settle(state);
    const Term before = number(state);
    state.gifts.push_back({semaphore, max(permits, 0)});
    carry_reads(number(state), before);
}

}  // namespace pleat
