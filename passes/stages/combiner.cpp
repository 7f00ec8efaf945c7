#include "passes/stages/combiner.h"

#include "core/ir/neutral.h"
#include "core/logic/solver.h"
#include "passes/stages/updates.h"

namespace pleat {
namespace {

class CombinerFinder {
public:
    CombinerFinder(const Define& update, FloatModel model)
        : update_(update), model_(model), next_(next_state(update, found_.left)) {}

    std::optional<Combiner> find() {
        std::vector<size_t> others;
        for (size_t i = 0; i < next_.size(); i++) {
            const Term old = found_.left[i];
            const std::optional<Op> op = operator_of(next_[i], old);
            if (!op) others.push_back(i);
            const bool changes = op && *op != unchanged;
            found_.combined.push_back(changes ? make(*op, {old, found_.right[i]}) : old);
            found_.neutral.push_back(
                context_.constant(neutral_of(op.value_or(Op::Add), old.elem())));
        }
        found_.is_known_to_commute = others.empty();
        if (others.empty()) return found_;
        if (!take_values_for_results()) return std::nullopt;
        for (const Op start : {Op::Max, Op::Min, Op::Add}) {
            for (const size_t i : others)
                found_.neutral[i] = context_.constant(neutral_of(start, next_[i].elem()));
            if (obeys_laws()) return found_;
        }
        return std::nullopt;
    }

private:
    static constexpr Op unchanged = Op::Var;

    bool uses_state(Term term) const {
        return std::ranges::any_of(found_.left, [&](Term each) { return uses(term, each); });
    }

    bool regroups(Op op, Elem elem) const {
        if (op == Op::Add || op == Op::Mul) return !floats.has(elem) || model_ != FloatModel::Exact;
        return commutes(op) && (info(op).has(trait::Associates) || op == Op::BitAnd ||
                                op == Op::BitOr || op == Op::BitXor);
    }

    // The one operator that joins `old` to values that do not depend on the state.
    std::optional<Op> operator_of(Term value, Term old) const {
        Op found = unchanged;
        TermSet seen;
        for (std::vector<Term> open{value}; !open.empty();) {
            const Term next = open.back();
            open.pop_back();
            if (next == old || !seen.insert(next).second) continue;
            if (const auto choice = Select::match(next); choice && !uses_state(choice->condition)) {
                open.insert(open.end(), {choice->then, choice->otherwise});
                continue;
            }
            const Op op = next.is(Op::Sub) ? Op::Add : next.op();
            if (!regroups(op, next.elem()) || (found != unchanged && found != op))
                return std::nullopt;
            const bool is_left = uses_state(next.left());
            if (is_left == uses_state(next.right()) || (!is_left && next.is(Op::Sub)))
                return std::nullopt;
            found = op;
            open.push_back(is_left ? next.left() : next.right());
        }
        return found;
    }

    // As for an argmax: the step is the combiner, with what each part takes from the turn in the
    // place of a partial result.
    bool take_values_for_results() {
        TermMap<Term> results;
        for (size_t i = 0; i < next_.size(); i++) {
            for (const Term operand :
                 next_[i].operands().subspan(next_[i].is(Op::Select) ? 1 : 0)) {
                if (operand.type() == next_[i].type() && !uses_state(operand))
                    results.emplace(operand, found_.right[i]);
            }
        }
        for (size_t i = 0; i < next_.size(); i++) {
            found_.combined[i] = replaced(next_[i], results);
            for (const Term each : free_variables(found_.combined[i])) {
                if (std::ranges::count(found_.left, each) +
                        std::ranges::count(found_.right, each) ==
                    0)
                    return false;
            }
        }
        return true;
    }

    // Outer terms first, since one value may lie inside another.
    static Term replaced(Term root, TermMap<Term> done) {
        for (const Term each : post_order(root, [&](Term term) { return !done.contains(term); })) {
            std::vector<Term> operands(each.arity());
            std::ranges::transform(each.operands(), operands.begin(),
                                   [&](Term operand) { return done.at(operand); });
            done[each] = with_operands(each, operands);
        }
        return done.at(root);
    }

    std::vector<Term> combine(Terms left, Terms right) const {
        TermMap<Term> values;
        for (size_t i = 0; i < left.size(); i++)
            values.insert({{found_.left[i], left[i]}, {found_.right[i], right[i]}});
        std::vector<Term> parts = found_.combined;
        for (Term& each : parts) each = expand_declared(substitute(each, values));
        return parts;
    }

    bool are_equal(Term hypothesis, Terms left, Terms right) {
        for (size_t i = 0; i < left.size(); i++) {
            if (solver_.decide({hypothesis, left[i], right[i]}, Effort::Proving).verdict !=
                Verdict::Yes)
                return false;
        }
        return true;
    }

    // An index fits its 64 bits, and a comparison may keep NaN out of every partial result.
    bool obeys_laws() {
        const std::vector<Term>& state = found_.left;
        const std::vector<Term>& partial = found_.right;
        const std::vector<Term> turn = unknown_parts(update_.array, "turn");
        const std::vector<Term> longer = combine(partial, turn);
        Term given = context_.truth(true);
        for (size_t i = 0; i < state.size(); i++) {
            for (const Term each : {state[i], partial[i], turn[i]}) {
                if (each.elem() == Elem::Index)
                    given = both(given, both(INT64_MIN <= each, each <= INT64_MAX));
            }
            if (!floats.has(state[i].elem())) continue;
            const Term is_number = eq(partial[i], partial[i]);
            if (are_equal(is_number, std::array{eq(longer[i], longer[i])},
                          std::array{context_.truth(true)}))
                given = both(given, is_number);
        }
        return are_equal(given, combine(state, found_.neutral), state) &&
               are_equal(given, combine(state, longer), combine(combine(state, partial), turn));
    }

    const Define& update_;
    Context& context_ = update_.array.context();
    FloatModel model_;
    Combiner found_{
        unknown_parts(update_.array, "left"), unknown_parts(update_.array, "right"), {}, {}};
    std::vector<Term> next_;
    Solver solver_;
};

}  // namespace

std::optional<Combiner> combiner_of(const Define& update, FloatModel model) {
    return CombinerFinder(update, model).find();
}

}  // namespace pleat
