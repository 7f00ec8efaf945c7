#include "passes/arrays/storage_plan.h"

namespace pleat {
namespace {

std::vector<Term> arrays_in(Term term) {
    std::vector<Term> arrays;
    for (const Term each : post_order(term, [](Term part) { return part.reads_memory(); })) {
        if (each.is(Op::Whole) || each.is(Op::Read)) arrays.push_back(array_of(each));
    }
    return arrays;
}

Values originals(Term item);

// The array from outside a body of which a result is a changed version, or null.
Term origin(const Body& body, Term result) {
    for (auto item = body.items.rbegin(); item != body.items.rend() && result; ++item) {
        const Terms binders = binders_of(*item);
        const auto found = std::ranges::find(binders, result);
        if (found != binders.end()) result = originals(*item)[found - binders.begin()];
    }
    return result;
}

// For each result of a `Bind`, the array of which it is a changed version, or null.
Values originals(Term item) {
    const Term value = value_of(item);
    const Terms binders = binders_of(item);
    Values all = updated_by(value);
    for (const Sweep::Sink& sink :
         value.is(Op::Sweep) ? Sweep::of(item).sinks : std::vector<Sweep::Sink>())
        all.resize(all.size() + sink.binders.size(),
                   sink.term.is(Op::Scattered) ? array_of(sink.term) : Term());
    all.resize(binders.size());
    const std::optional<Branch> branch = Branch::match(value);
    for (const Term arm : branch ? Values{branch->then, branch->otherwise} : Values()) {
        const Body body = Body::of(arm);
        for (size_t i = 0; i < all.size(); i++) {
            const Term found = all[i] ? Term() : origin(body, body.results[i]);
            if (found && shape_of(found) == shape_of(binders[i])) all[i] = found;
        }
    }
    for (Term& each : all) each = each && each.is(Op::Whole) ? each : Term();
    return all;
}

}  // namespace

std::vector<size_t> storage_taken(const Function& step) {
    const Terms state = Terms(step.parameters).subspan(1);
    const size_t none = state.size();
    std::vector<size_t> taken(state.size(), none);
    std::vector<bool> is_taken(state.size());
    for (const bool keeps_own : {true, false}) {
        for (size_t i = 0; i < state.size(); i++) {
            const Term from =
                rank_of(state[i]) == 0 ? state[i] : origin(step.body, step.body.results[i]);
            const size_t other = std::ranges::find(state, from) - state.begin();
            if (other == none || is_taken[other] || (other == i) != keeps_own ||
                shape_of(from) != shape_of(state[i]))
                continue;
            taken[i] = other;
            is_taken[other] = true;
        }
    }
    // The end of each chain takes the storage that its start gives up.
    for (size_t start = 0; start < state.size(); start++) {
        if (is_taken[start]) continue;
        size_t end = start;
        while (taken[end] != none) end = taken[end];
        taken[end] = start;
    }
    return taken;
}

Body with_reads_first(Body body) {
    std::vector<Term> items;
    std::vector<Term> waiting;
    TermSet waiting_results;
    for (const Term item : body.items) {
        if (const auto update = bound_to<With>(item); update && rank_of(update->value) == 0) {
            waiting.push_back(item);
            waiting_results.insert(subject_of(item));
            continue;
        }
        const bool may_pass =
            item.is(Op::Check) ||
            (binds_result_of(item, Op::Read) && !waiting_results.contains(array_read_by(item)));
        if (!may_pass) {
            std::ranges::move(std::exchange(waiting, {}), std::back_inserter(items));
            waiting_results.clear();
        }
        items.push_back(item);
    }
    std::ranges::move(waiting, std::back_inserter(items));
    return {std::move(items), std::move(body.results)};
}

StoragePlan::StoragePlan(const Body& body, TermSet owned, const TermSet& pinned)
    : body_(body), pinned_(pinned), owned_(std::move(owned)) {
    const size_t end = body.items.size();
    for (size_t n = 0; n < end; n++) {
        const Term item = body.items[n];
        for (const Term array : arrays_in(item.is(Op::Bind) ? value_of(item) : item))
            last_uses_[array] = std::max(last_uses_[array], item.is(Op::Emit) ? end : n);
    }
    for (const Term result : body.results) {
        for (const Term array : arrays_in(result)) last_uses_[array] = end;
    }
    for (size_t n = 0; n < end; n++) {
        const Term item = body.items[n];
        // A scan's value is its accumulator, and a view has no storage of its own.
        if (!item.is(Op::Bind) || binds_result_of(item, Op::Running) ||
            is_view(value_of(item).op()))
            continue;
        const Values sources = originals(item);
        for (size_t i = 0; i < sources.size(); i++) {
            const Term result = variable_of(binders_of(item)[i]);
            if (rank_of(result) == 0) continue;
            definitions_[result] = n;
            if (!pinned.contains(result)) owned_.insert(result);
            const Term source = sources[i];
            if (source && dies_at(variable_of(source), n) &&
                std::ranges::count(sources, source) == 1 && is_only_updated(source, item))
                reused_[result] = source;
        }
    }
}

bool StoragePlan::dies_at(Term array, size_t position) const {
    return owned_.contains(array) && last_uses_.contains(array) && last_uses_.at(array) == position;
}

// A branch hands the array on to its arms, which plan for themselves.
bool StoragePlan::is_only_updated(Term array, Term item) const {
    const Term value = value_of(item);
    if (value.is(Op::Branch)) return true;
    Values others = values_of(value.operands());
    if (value.is(Op::Sweep)) {
        const Body inside = Function::of(function_of(value)).body;
        others = inside.items;
        for (const Term sink : inside.results) {
            const Terms operands =
                sink.operands().subspan(sink.is(Op::Scattered) && array_of(sink) == array ? 1 : 0);
            others.insert(others.end(), operands.begin(), operands.end());
        }
    } else if (const auto loop = Repeat::match(value)) {
        others = loop->initial;
        std::erase(others, array);
        others.push_back(loop->function);
    } else {
        others.erase(std::ranges::find(others, array));
    }
    return !uses(list(item.context(), others), variable_of(array));
}

// Sizes that are written differently are equal only by a check, which may come too late.
bool StoragePlan::is_checked_after(size_t position) const {
    return std::ranges::count(Terms(body_.items).subspan(position), Op::Check, &Term::op) > 0;
}

void StoragePlan::want(Term value, Term place, const std::function<Term(Term)>& lowered_size) {
    bool has_same_size = std::ranges::equal(shape_of(value), shape_of(place), {}, lowered_size);
    while (true) {
        has_same_size &= !value.is(Op::Reshape);
        if (value.is(Op::Transpose) || value.is(Op::Reshape)) {
            // The place is seen through the inverse of the view.
            Values operands = value.is(Op::Reshape) ? shape_of(source_of(value)) : Shape();
            const auto is_inner = [&](Term item) {
                return std::ranges::any_of(binders_of(item), [&](Term each) {
                    return uses(list(value.context(), operands), variable_of(each));
                });
            };
            if (!operands.empty() && std::ranges::any_of(body_.items, is_inner)) return;
            std::ranges::transform(operands, operands.begin(), lowered_size);
            operands.insert(operands.begin(), place);
            place = array_op(value.op(), operands);
            value = source_of(value);
        } else if (!value.is(Op::Whole) || !definitions_.contains(variable_of(value)) ||
                   pinned_.contains(variable_of(value)) ||
                   (!has_same_size && is_checked_after(definitions_.at(variable_of(value)))) ||
                   !wanted_.emplace(variable_of(value), place).second) {
            return;
        } else if (reused_.contains(variable_of(value))) {
            value = reused_.at(variable_of(value));
        } else {
            return;
        }
    }
}

void StoragePlan::allow_overwriting(Term result, Term array) {
    if (!result.is(Op::Whole) || rank_of(result) != 1 ||
        !definitions_.contains(variable_of(result)) || reused_.contains(variable_of(result)))
        return;
    const size_t position = definitions_.at(variable_of(result));
    const Term item = body_.items[position];
    if (!binds_result_of(item, Op::Sweep) ||
        (shape_of(result) != shape_of(array) && is_checked_after(position)) ||
        (last_uses_.contains(variable_of(array)) && !dies_at(variable_of(array), position)))
        return;
    const Sweep sweep = Sweep::of(item);
    const bool is_mapped = std::ranges::any_of(sweep.sinks, [&](const Sweep::Sink& sink) {
        return sink.term.is(Op::Each) && sink.binders.front() == result;
    });
    if (is_mapped &&
        !mentioned_in(value_of(item), sweep.index).elsewhere.contains(variable_of(array)))
        reused_[variable_of(result)] = array;
}

Term StoragePlan::reused(Term binder) const {
    const auto found = reused_.find(variable_of(binder));
    return found == reused_.end() ? Term() : found->second;
}

Term StoragePlan::wanted(Term binder) const {
    const auto found = wanted_.find(variable_of(binder));
    return found == wanted_.end() ? Term() : found->second;
}

}  // namespace pleat
