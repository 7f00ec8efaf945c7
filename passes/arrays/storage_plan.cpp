#include "passes/arrays/storage_plan.h"

namespace pleat {
namespace {

std::vector<Term> arrays_in(Term term) {
    std::vector<Term> arrays;
    for (const Term each : post_order(term, [](Term part) { return part.reads_memory(); })) {
        if (each.is(Op::Whole) || each.is(Op::Read)) arrays.push_back(each[0]);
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
    const Term value = item[1];
    Values all = updated_by(value);
    for (const Sweep::Sink& sink :
         value.is(Op::Sweep) ? Sweep::of(item).sinks : std::vector<Sweep::Sink>())
        all.resize(all.size() + sink.binders.size(),
                   sink.term.is(Op::Scattered) ? sink.term[0] : Term());
    all.resize(item[0].arity());
    for (size_t arm = 1; arm <= 2 && value.is(Op::Branch); arm++) {
        const Body body = Body::of(value[arm]);
        for (size_t i = 0; i < all.size(); i++) {
            const Term found = all[i] ? Term() : origin(body, body.results[i]);
            if (found && shape_of(found) == shape_of(item[0][i])) all[i] = found;
        }
    }
    for (Term& each : all) each = each && each.is(Op::Whole) ? each : Term();
    return all;
}

}  // namespace

Body with_reads_first(Body body) {
    std::vector<Term> items;
    std::vector<Term> waiting;
    TermSet waiting_results;
    for (const Term item : body.items) {
        if (binds_result_of(item, Op::With) && rank_of(item[1][2]) == 0) {
            waiting.push_back(item);
            waiting_results.insert(item[0][0][0]);
            continue;
        }
        const bool may_pass = item.is(Op::Check) || (binds_result_of(item, Op::Read) &&
                                                     !waiting_results.contains(item[1][0]));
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
        for (const Term array : arrays_in(item.is(Op::Bind) ? item[1] : item))
            last_uses_[array] = std::max(last_uses_[array], item.is(Op::Emit) ? end : n);
    }
    for (const Term result : body.results) {
        for (const Term array : arrays_in(result)) last_uses_[array] = end;
    }
    for (size_t n = 0; n < end; n++) {
        const Term item = body.items[n];
        // A scan's value is its accumulator, and a view has no storage of its own.
        if (!item.is(Op::Bind) || item[1].is(Op::Running) || is_view(item[1].op())) continue;
        const Values sources = originals(item);
        for (size_t i = 0; i < sources.size(); i++) {
            if (rank_of(item[0][i]) == 0) continue;
            const Term result = item[0][i][0];
            definitions_[result] = n;
            if (!pinned.contains(result)) owned_.insert(result);
            const Term source = sources[i];
            if (source && dies_at(source[0], n) && std::ranges::count(sources, source) == 1 &&
                is_only_updated(source, item))
                reused_[result] = source;
        }
    }
}

bool StoragePlan::dies_at(Term array, size_t position) const {
    return owned_.contains(array) && last_uses_.contains(array) && last_uses_.at(array) == position;
}

// A branch hands the array on to its arms, which plan for themselves.
bool StoragePlan::is_only_updated(Term array, Term item) const {
    const Term value = item[1];
    if (value.is(Op::Branch)) return true;
    Values others = values_of(value.operands());
    if (value.is(Op::Sweep)) {
        const Body inside = Body::of(value[0][1]);
        others = inside.items;
        for (const Term sink : inside.results) {
            const Terms operands =
                sink.operands().subspan(sink.is(Op::Scattered) && sink[0] == array ? 1 : 0);
            others.insert(others.end(), operands.begin(), operands.end());
        }
    } else if (value.is(Op::Repeat)) {
        others = values_of(value[1].operands());
        std::erase(others, array);
        others.push_back(value[0]);
    } else {
        others.erase(others.begin() + (value.is(Op::With) ? 0 : 1));
    }
    return !uses(list(item.context(), others), array[0]);
}

void StoragePlan::want(Term value, Term place, const std::function<Term(Term)>& lowered_size) {
    while (true) {
        if (value.is(Op::Transpose) || value.is(Op::Reshape)) {
            // The place is seen through the inverse of the view.
            Values operands = value.is(Op::Reshape) ? shape_of(value[0]) : Shape();
            const auto is_inner = [&](Term item) {
                return std::ranges::any_of(binders_of(item), [&](Term each) {
                    return uses(list(value.context(), operands), variable_of(each));
                });
            };
            if (!operands.empty() && std::ranges::any_of(body_.items, is_inner)) return;
            std::ranges::transform(operands, operands.begin(), lowered_size);
            operands.insert(operands.begin(), place);
            place = array_op(value.op(), operands);
            value = value[0];
        } else if (!value.is(Op::Whole) || !definitions_.contains(value[0]) ||
                   pinned_.contains(value[0]) || !wanted_.emplace(value[0], place).second) {
            return;
        } else if (reused_.contains(value[0])) {
            value = reused_.at(value[0]);
        } else {
            return;
        }
    }
}

void StoragePlan::allow_overwriting(Term result, Term array) {
    if (!result.is(Op::Whole) || rank_of(result) != 1 || !definitions_.contains(result[0]) ||
        reused_.contains(result[0]))
        return;
    const size_t position = definitions_.at(result[0]);
    const Term item = body_.items[position];
    if (!item[1].is(Op::Sweep) || !dies_at(array[0], position)) return;
    const Sweep sweep = Sweep::of(item);
    const bool is_mapped = std::ranges::any_of(sweep.sinks, [&](const Sweep::Sink& sink) {
        return sink.term.is(Op::Each) && sink.binders[0] == result;
    });
    if (is_mapped && !mentioned_in(item[1], sweep.index).elsewhere.contains(array[0]))
        reused_[result[0]] = array;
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
