#include <algorithm>

#include "passes/arrays/normalise.h"

namespace pleat {
namespace {

// Goes through each body backward. Names are unique, so one set of what is needed serves them all.
class Pruner {
public:
    explicit Pruner(Context& context) : context_(context) {}

    Body pruned(Body body) {
        for (Term& result : body.results) result = kept(result);
        std::vector<Term> items;
        for (auto each = body.items.rbegin(); each != body.items.rend(); ++each) {
            const Terms binders = binders_of(*each);
            if (!binders.empty() && !is_any_needed(binders) && !has_effect(*each)) continue;
            Term item = *each;
            if (binds_result_of(item, Op::Sweep)) item = with_needed_sinks(item);
            if (binds_result_of(item, Op::Branch)) item = with_needed_results(item);
            if (binds_result_of(item, Op::Accumulate)) item = with_needed_values(item);
            for (const Term binder : binders_of(item)) need(binder);
            items.push_back(item.is(Op::Bind) ? with_value(item, kept(value_of(item)))
                                              : kept(item));
        }
        return {{items.rbegin(), items.rend()}, body.results};
    }

private:
    bool is_needed(Term term) const { return term.id() < needed_.size() && needed_[term.id()]; }

    void need(Term root) {
        for (open_.assign(1, root); !open_.empty();) {
            const Term term = open_.back();
            open_.pop_back();
            if (is_needed(term)) continue;
            if (term.id() >= needed_.size()) needed_.resize(2 * context_.term_count());
            needed_[term.id()] = true;
            open_.insert(open_.end(), term.operands().begin(), term.operands().end());
        }
    }

    bool is_any_needed(Terms binders) const {
        return std::ranges::any_of(binders,
                                   [&](Term each) { return is_needed(variable_of(each)); });
    }

    Term pruned(Term body) {
        const Body before = Body::of(body);
        const Body after = pruned(before);
        return after.items == before.items && after.results == before.results
                   ? body
                   : after.term(context_);
    }

    // Prunes the bodies inside the term, and notes what it needs.
    Term kept(Term term) {
        if (!is_array_op(term.op()) || is_view(term.op())) {
            need(term);
            return term;
        }
        if (const auto branch = Branch::match(term))
            return with_operands(term, std::array{kept(branch->condition), pruned(branch->then),
                                                  pruned(branch->otherwise)});
        if (const auto lambda = Lambda::match(term)) {
            need(lambda->parameters.list);
            return with_body(term, pruned(lambda->body));
        }
        Values operands = values_of(term.operands());
        for (Term& each : operands) each = kept(each);
        return with_operands(term, operands);
    }

    Term with_needed_sinks(Term item) {
        if (binders_of(item).size() == 1 && is_any_needed(binders_of(item))) return item;
        Sweep sweep = Sweep::of(item);
        std::erase_if(sweep.sinks, [&](const Sweep::Sink& sink) {
            return !is_any_needed(sink.binders) && !has_effect(sink.term);
        });
        return sweep.item();
    }

    Term with_needed_results(Term item) {
        const Branch branch = Branch::of(value_of(item));
        const auto needed_among = [&](Terms results) {
            Values some;
            for (size_t i = 0; i < results.size(); i++) {
                if (is_any_needed(binders_of(item).subspan(i, 1))) some.push_back(results[i]);
            }
            return some;
        };
        const auto arm = [&](Term term) {
            const Body body = Body::of(term);
            return Body{body.items, needed_among(body.results)}.term(context_);
        };
        return binding(needed_among(binders_of(item)),
                       Branch{branch.condition, arm(branch.then), arm(branch.otherwise)}.term());
    }

    // The first result of an accumulation is its array, and the others are its block's values.
    Term with_needed_values(Term item) {
        Function block = Function::of(function_of(value_of(item)));
        const Values values = std::exchange(block.body.results, {});
        Values binders{binders_of(item).front()};
        for (size_t i = 0; i < values.size(); i++) {
            if (!is_any_needed(binders_of(item).subspan(i + 1, 1))) continue;
            binders.push_back(binders_of(item)[i + 1]);
            block.body.results.push_back(values[i]);
        }
        return binding(binders, with_function(value_of(item), block.term(context_)));
    }

    Context& context_;
    std::vector<bool> needed_;
    std::vector<Term> open_;
};

}  // namespace

Body without_unused(Context& context, const Body& body) {
    return Pruner(context).pruned(body);
}

}  // namespace pleat
