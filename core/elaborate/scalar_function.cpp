#include "core/elaborate/scalar_function.h"

#include <fmt/format.h>

#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr int most_calls = 4096;

class ScalarInliner {
public:
    explicit ScalarInliner(const Location& call) : call_(call) {}

    Values called(Term lambda, Terms arguments, TermMap<Term> known) {
        if (++calls_ > most_calls)
            refuse(fmt::format("takes more than {} calls and turns of loops", most_calls));
        const auto [parameters, body] = Function::of(lambda);
        for (size_t i = 0; i < parameters.size(); i++) known[parameters[i]] = arguments[i];
        return results(body, std::move(known));
    }

private:
    [[noreturn]] void refuse(std::string_view reason) const {
        throw Error(call_, fmt::format("a stage cannot call '{}', which {}", call_.text(), reason),
                    "map it over an array, name the result with let, and index that");
    }

    Values results(const Body& body, TermMap<Term> known) {
        for (const Term item : body.items) {
            if (!item.is(Op::Bind)) refuse("checks a condition or an index");
            const Values values = values_for(value_of(item), known);
            for (size_t i = 0; i < values.size(); i++) known[binders_of(item)[i]] = values[i];
        }
        return each_value(body.results, known);
    }

    Values each_value(Terms terms, const TermMap<Term>& known) {
        Values all;
        for (const Term each : terms)
            std::ranges::copy(values_for(each, known), back_inserter(all));
        return all;
    }

    Values values_for(Term term, const TermMap<Term>& known) {
        if (rank_of(term) == 0 && !is_array_op(term.op())) return {substitute(term, known)};
        if (const auto call = Apply::match(term))
            return called(call->function, each_value(call->arguments, known), known);
        if (const auto branch = Branch::match(term)) return chosen(*branch, known);
        if (const auto loop = Repeat::match(term)) return repeated(*loop, known);
        refuse("works on arrays");
    }

    Values chosen(const Branch& branch, const TermMap<Term>& known) {
        const Term condition = substitute(branch.condition, known);
        Values values = results(Body::of(branch.then), known);
        const Values others = results(Body::of(branch.otherwise), known);
        for (size_t i = 0; i < values.size(); i++)
            values[i] = select(condition, values[i], others[i]);
        return values;
    }

    Values repeated(const Repeat& loop, const TermMap<Term>& known) {
        const auto constant = [&](Term end) {
            end = substitute(end, known);
            const auto value = end.reads_memory() ? std::nullopt : evaluate(end, {});
            if (!value) refuse("has a loop whose range is not constant");
            return value->bits;
        };
        Values state = each_value(loop.initial, known);
        const int64_t end = constant(loop.range.end);
        for (int64_t turn = constant(loop.range.begin); turn < end; turn++) {
            state.insert(state.begin(), loop.function.context().index(turn));
            state = called(loop.function, state, known);
        }
        return state;
    }

    const Location& call_;
    int calls_ = 0;
};

}  // namespace

Values scalar_results(Term lambda, Terms arguments, const Location& call) {
    return ScalarInliner(call).called(lambda, arguments, {});
}

}  // namespace pleat
