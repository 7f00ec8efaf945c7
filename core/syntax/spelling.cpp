#include "core/syntax/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/term/traverse.h"

namespace pleat {
namespace {

using Sum = std::vector<Summand>;

constexpr size_t longest_respelled = 64;
constexpr int most_counted = 1 << 20;

bool is_sum(Term term) {
    return integers.has(term.elem()) && (term.is(Op::Add) || is_scaled(term));
}

Sum summands_in(const Term& term) {
    Sum sum;
    for (const Term operand : list_operands(Op::Add, term)) sum.push_back(summand_of(operand));
    return sum;
}

// A bare minus in front is the one place where a sign costs an operator.
bool opens_with_minus(const Sum& sum) {
    return !sum.empty() && sum.front().atom && sum.front().coefficient == -1 &&
           std::ranges::all_of(sum, [](const Summand& each) { return each.coefficient < 0; });
}

Term written(const Sum& sum, Term model) {
    std::vector<Term> operands;
    operands.reserve(sum.size());
    for (const auto& [atom, coefficient] : sum) {
        const Term number = like(model, coefficient);
        operands.push_back(!atom ? number : (coefficient == 1 ? atom : atom * number));
    }
    if (operands.size() < 2) return operands.empty() ? like(model, 0) : operands.front();
    return make(Op::Add, operands);
}

// Summands whose coefficients differ only in sign share one product.
void share_coefficients(Sum& sum, Term model) {
    for (auto place = sum.begin(); place != sum.end(); ++place) {
        const int64_t factor = place->coefficient;
        if (!place->atom || factor == 1 || factor == -1 || factor == INT64_MIN) continue;
        const auto end = std::stable_partition(place, sum.end(), [&](const Summand& each) {
            return each.atom && (each.coefficient == factor || each.coefficient == -factor);
        });
        if (end - place < 2) continue;
        Sum group(place, end);
        const int64_t shared = std::ranges::max(group, {}, &Summand::coefficient).coefficient;
        for (Summand& each : group) each.coefficient /= shared;
        *place = {written(group, model), shared};
        sum.erase(place + 1, end);
    }
}

// Opens instead with a summand whose literal can carry the sign.
void hide_leading_minus(Sum& sum) {
    const auto carrier = std::ranges::find_if(sum, [](const Summand& each) {
        const Term atom = each.atom;
        return !atom || each.coefficient != -1 ||
               ((atom.is(Op::Div) || atom.is(Op::TDiv)) && atom.right().is(Op::Const) &&
                atom.right().payload() > 0);
    });
    if (carrier == sum.end()) return;
    if (const Term atom = carrier->atom; atom && carrier->coefficient == -1)
        *carrier = {make(atom.op(), {atom.left(), like(atom, -atom.right().payload())}), 1};
    std::rotate(sum.begin(), carrier, carrier + 1);
}

class Speller {
public:
    Term spell(Term root) {
        for (const Term each : post_order(root)) {
            const bool is_index = each.elem() == Elem::Index && !each.type().is_array() &&
                                  each.arity() <= longest_respelled;
            if (!is_index || !is_sum(each)) forms_[each] = {{over_spelled_operands(each), 1}};
            if (is_comparison(each.op()) && each.left().elem() == Elem::Index) balance(each);
            if (is_index && !is_sum(each)) add_factored_forms(each);
            const Term best =
                is_index ? shortest(summands_in(each), each) : forms_.at(each).front().atom;
            // A sum too long to be spliced into another is an atom of it.
            if (is_index && is_sum(each)) forms_[each] = {{best, 1}};
            count(spelled_[each] = best);
        }
        return spelled_.at(root);
    }

    // Its operands have nearly always been counted, so this stays shallow.
    int count(Term term) {
        if (const auto found = counts_.find(term); found != counts_.end()) return found->second;
        int64_t total = 0;
        if (is_sum(term)) {
            const Sum sum = summands_in(term);
            total = std::ssize(sum) - (opens_with_minus(sum) ? 0 : 1);
            for (const auto& [atom, coefficient] : sum) {
                if (atom) total += count(atom) + (coefficient == 1 || coefficient == -1 ? 0 : 1);
            }
        } else if (term.arity() > 0) {
            total = associates(term.op(), term.elem()) ? std::ssize(term.operands()) - 1 : 1;
            for (const Term operand : term.operands()) total += count(operand);
        }
        return counts_[term] = static_cast<int>(std::min<int64_t>(total, most_counted));
    }

private:
    Term over_spelled_operands(Term term) {
        std::vector<Term> operands;
        for (const Term operand : term.operands()) operands.push_back(spelled_.at(operand));
        return operands.empty() ? term : with_operands(term, operands);
    }

    // A factor of all that a `min`, `max` or `select` chooses from can stand outside it.
    void add_factored_forms(Term choice) {
        if (!choice.is(Op::Min) && !choice.is(Op::Max) && !choice.is(Op::Select)) return;
        const Terms values = choice.operands().subspan(choice.is(Op::Select) ? 1 : 0);
        int64_t common = 0;
        for (const Term value : values) {
            if (value.arity() > longest_respelled) return;
            for (const Summand& each : summands_in(value)) {
                if (each.coefficient == INT64_MIN) return;
                common = std::gcd(common, each.coefficient);
            }
        }
        if (common == 0) return;
        for (const int64_t factor : {common, -common}) {
            if (factor == 1) continue;
            std::vector<Term> operands;
            if (choice.is(Op::Select))
                operands.push_back(spelled_.at(Select::of(choice).condition));
            for (const Term value : values) {
                Sum sum = summands_in(value);
                for (Summand& each : sum) each.coefficient /= factor;
                operands.push_back(shortest(sum, choice));
            }
            const bool flips = factor < 0 && !choice.is(Op::Select);
            const Op op = flips ? (choice.is(Op::Min) ? Op::Max : Op::Min) : choice.op();
            forms_[choice].push_back({make(op, operands), factor});
        }
    }

    // A summand may need no sign on the other side, a factor of them all may go, and an offset of
    // one is the difference between `<` and `<=`.
    void balance(Term comparison) {
        if (std::max(comparison.left().arity(), comparison.right().arity()) > longest_respelled)
            return;
        Sum low;
        Sum high;
        Wide excess = 0;  // Of the right side.
        for (const int sign : {-1, 1}) {
            for (const auto& [atom, coefficient] :
                 summands_in(sign < 0 ? comparison.left() : comparison.right())) {
                if (coefficient == INT64_MIN) return;
                if (atom)
                    ((coefficient < 0) == (sign < 0) ? high : low)
                        .push_back({atom, std::abs(coefficient)});
                if (!atom) excess += Wide{coefficient} * sign;
            }
        }
        int64_t common = 0;
        for (const Sum* side : {&low, &high}) {
            for (const Summand& each : *side) common = std::gcd(common, each.coefficient);
        }
        if (common == 0 || (commutes(comparison.op()) && excess % common != 0)) return;
        for (Sum* side : {&low, &high}) {
            for (Summand& each : *side) each.coefficient /= common;
        }
        excess = floor_div<Wide>(excess + (comparison.is(Op::Lt) ? common - 1 : 0), common);
        Term& best = forms_.at(comparison).front().atom;
        const auto attempt = [&](Op op, Wide offset) {
            if (offset <= INT64_MIN || offset > INT64_MAX) return;
            Sum left = low;
            Sum right = high;
            if (offset != 0)
                (left.empty() ? left : right)
                    .push_back({{}, static_cast<int64_t>(left.empty() ? -offset : offset)});
            const Term model = comparison.left();
            const Term other = make(op, {shortest(left, model), shortest(right, model)});
            if (count(other) < count(best)) best = other;
        };
        attempt(comparison.op(), excess);
        if (comparison.is(Op::Lt)) attempt(Op::Le, excess - 1);
        if (comparison.is(Op::Le)) attempt(Op::Lt, excess + 1);
    }

    // Gives each atom in turn the form that suits the sum best.
    Term shortest(const Sum& canonical, Term model) {
        const auto finished = [&](Sum sum) {
            share_coefficients(sum, model);
            if (opens_with_minus(sum)) hide_leading_minus(sum);
            return written(sum, model);
        };
        Sum sum = canonical;
        for (Summand& each : sum) {
            if (each.atom) each.atom = forms_.at(each.atom).front().atom;
        }
        Term best = finished(sum);
        for (size_t i = 0; i < sum.size(); i++) {
            if (!canonical[i].atom) continue;
            for (Summand form : std::span(forms_.at(canonical[i].atom)).subspan(1)) {
                if (!scale(form.coefficient, canonical[i].coefficient, Elem::Index)) continue;
                const Summand before = std::exchange(sum[i], form);
                if (const Term other = finished(sum); count(other) < count(best)) {
                    best = other;
                } else {
                    sum[i] = before;
                }
            }
        }
        return best;
    }

    TermMap<Term> spelled_;
    TermMap<Sum> forms_;  // Of an atom: the multiples that equal it, the plain one first.
    TermMap<int> counts_;
};

}  // namespace

Term shortest_spelling(Term term) {
    return Speller().spell(term);
}

int operator_count(Term term) {
    Speller speller;
    return speller.count(speller.spell(term));
}

}  // namespace pleat
