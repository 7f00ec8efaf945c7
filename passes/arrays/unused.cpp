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
            const Term item =
                binds_result_of(*each, Op::Sweep)
                    ? with_needed_sinks(*each)
                    : (binds_result_of(*each, Op::Branch) ? with_needed_results(*each) : *each);
            kept(sizes_in(item));
            items.push_back(item.is(Op::Bind) ? with_operand(item, 1, kept(item[1])) : kept(item));
        }
        return {{items.rbegin(), items.rend()}, body.results};
    }

private:
    bool is_any_needed(Terms binders) const {
        return std::ranges::any_of(binders,
                                   [&](Term each) { return needed_.contains(variable_of(each)); });
    }

    // Prunes the bodies inside the term, and notes what it needs.
    Term kept(Term term) {
        if (!is_array_op(term.op()) || is_view(term.op())) {
            post_order(term, [&](Term each) { return needed_.insert(each).second; });
            return term;
        }
        Values operands = values_of(term.operands());
        for (size_t i = 0; i < operands.size(); i++) {
            const bool is_body = (term.is(Op::Lambda) && i == 1) || (term.is(Op::Branch) && i > 0);
            operands[i] = is_body ? pruned(Body::of(term[i])).term(context_) : kept(term[i]);
        }
        return with_operands(term, operands);
    }

    Term with_needed_sinks(Term item) {
        Sweep sweep = Sweep::of(item);
        std::erase_if(sweep.sinks,
                      [&](const Sweep::Sink& sink) { return !is_any_needed(sink.binders); });
        return sweep.item();
    }

    Term with_needed_results(Term item) {
        Values binders;
        std::array arms{Body::of(item[1][1]), Body::of(item[1][2])};
        for (size_t i = 0; i < item[0].arity(); i++) {
            if (!is_any_needed(binders_of(item).subspan(i, 1))) continue;
            for (Body& arm : arms) arm.results[binders.size()] = arm.results[i];
            binders.push_back(item[0][i]);
        }
        for (Body& arm : arms) arm.results.resize(binders.size());
        return binding(binders, array_op(Op::Branch, {item[1][0], arms[0].term(context_),
                                                      arms[1].term(context_)}));
    }

    Context& context_;
    TermSet needed_;
};

}  // namespace

Body without_unused(Context& context, const Body& body) {
    return Pruner(context).pruned(body);
}

}  // namespace pleat
