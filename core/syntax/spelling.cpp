#include "core/syntax/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/term/affine.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

using Sum = std::vector<Summand>;

constexpr size_t longest_respelled = 64;
// Other forms are tried for an atom up to this size, and for so many atoms of one term.
constexpr int largest_reformed = 60;
constexpr int most_reformed = 300;
constexpr int most_counted = 1 << 20;

bool is_sum(Term term) {
    return integers.has(term.elem()) && (term.is(Op::Add) || is_scaled(term));
}

// A sum that overflowed, or that is kept whole inside another, stays as it is.
bool is_respelled(const Term& term) {
    const auto is_plain = [](Term operand) {
        const auto [atom, coefficient] = summand_of(operand);
        return coefficient != INT64_MIN &&
               (!atom || (coefficient != 0 && !is_linear(atom) && !atom.is(Op::Const)));
    };
    const Terms summands = list_operands(Op::Add, term);
    return term.elem() == Elem::Index && !term.type().is_array() &&
           summands.size() <= longest_respelled && std::ranges::all_of(summands, is_plain) &&
           std::ranges::count(summands, Op::Const, &Term::op) < 2;
}

Sum summands_in(const Term& term) {
    Sum sum;
    for (const Term operand : list_operands(Op::Add, term)) sum.push_back(summand_of(operand));
    return sum;
}

int64_t take_constant(Sum& sum) {
    const auto found = std::ranges::find(sum, Term(), &Summand::atom);
    if (found == sum.end()) return 0;
    const int64_t constant = found->coefficient;
    sum.erase(found);
    return constant;
}

// A bare minus in front is the one place where a sign costs an operator.
bool opens_with_minus(const Sum& sum) {
    return !sum.empty() && sum.front().atom && sum.front().coefficient == -1 &&
           std::ranges::all_of(sum, [](const Summand& each) { return each.coefficient < 0; });
}

Term joined(const Sum& sum, Term model) {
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
        if (std::abs(factor) == 1) continue;
        const auto end = std::stable_partition(place, sum.end(), [&](const Summand& each) {
            return std::abs(each.coefficient) == std::abs(factor);
        });
        if (end - place < 2) continue;
        Sum group(place, end);
        const int64_t shared = std::ranges::max(group, {}, &Summand::coefficient).coefficient;
        for (Summand& each : group) each.coefficient /= shared;
        *place = {joined(group, model), shared};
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

// The atoms are spelled already.
Term written_sum(Sum atoms, int64_t constant, Term model) {
    share_coefficients(atoms, model);
    if (constant != 0) atoms.push_back({Term(), constant});
    if (opens_with_minus(atoms)) hide_leading_minus(atoms);
    return joined(atoms, model);
}

class Speller {
public:
    Term spell(Term root) {
        for (const Term each : post_order(root)) count(spelled(each));
        return spelled(root);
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
    using Writer = std::function<Term(const Sum& atoms, int64_t constant)>;

    // It recurses only within the other forms of a small atom.
    Term spelled(Term term) {
        if (term.arity() == 0) return term;
        if (const auto found = spelled_.find(term); found != spelled_.end()) return found->second;
        Term best = over_spelled_operands(term);
        if (is_respelled(term)) {
            best = shorter(best, search(summands_in(term), [&](const Sum& atoms, int64_t constant) {
                               return written_sum(atoms, constant, term);
                           }));
        } else if (is_comparison(term.op()) && is_respelled(term.left()) &&
                   is_respelled(term.right())) {
            best = shorter(best, balanced(term));
        }
        return spelled_[term] = best;
    }

    Term over_spelled_operands(Term term) {
        if (term.arity() == 0) return term;
        std::vector<Term> operands;
        operands.reserve(term.arity());
        // A summand is spelled as part of its sum.
        const bool keeps = is_sum(term) && is_respelled(term);
        for (const Term operand : term.operands())
            operands.push_back(keeps ? over_spelled_operands(operand) : spelled(operand));
        return with_operands(term, operands);
    }

    Term shorter(Term first, Term second) {
        return second && (!first || count(second) < count(first)) ? second : first;
    }

    // Gives each atom in turn the form that suits the whole best.
    Term search(Sum canonical, const Writer& write) {
        int64_t constant = take_constant(canonical);
        Sum atoms = canonical;
        for (Summand& each : atoms) each.atom = over_spelled_operands(each.atom);
        Term best = write(atoms, constant);
        for (size_t i = 0; i < atoms.size(); i++) {
            const auto [atom, coefficient] = canonical[i];
            if (atom.arity() == 0 || atom.size() > largest_reformed || reformed_++ >= most_reformed)
                continue;
            std::vector<Affine> forms = equal_forms({atom, coefficient, constant});
            // Of two that are as short the first stays, and one that is added reads better.
            std::stable_partition(forms.begin(), forms.end(),
                                  [](const Affine& each) { return each.coefficient > 0; });
            for (const Affine& form : forms) {
                Sum other = atoms;
                other[i] = {over_spelled_operands(form.atom), form.coefficient};
                if (const Term text = write(other, form.offset); shorter(best, text) != best)
                    std::tie(best, atoms, constant) = std::tuple(text, other, form.offset);
            }
        }
        return best;
    }

    // The comparison with its summands on their best sides. Null if their numbers overflow.
    Term balanced(Term comparison) {
        const Term difference =
            Canonicaliser(comparison.context())
                .sum(comparison.left().type(),
                     std::array<Summand, 2>{{{comparison.right(), 1}, {comparison.left(), -1}}});
        if (!difference || difference.is(Op::Const) || !is_respelled(difference)) return {};
        return search(summands_in(difference), [&](const Sum& atoms, int64_t constant) {
            return written_comparison(comparison.op(), atoms, constant);
        });
    }

    // Of 0 with the sum. A summand may need no sign on the other side, a factor of them all may go,
    // and an offset of one is the difference between `<` and `<=`.
    Term written_comparison(Op op, Sum atoms, int64_t constant) {
        const Term model = atoms.front().atom;
        int64_t common = 0;
        for (const Summand& each : atoms) common = std::gcd(common, each.coefficient);
        if (commutes(op) && constant % common != 0) common = 1;
        for (Summand& each : atoms) each.coefficient /= common;
        const Wide excess =
            floor_div<Wide>(Wide{constant} + (op == Op::Lt ? common - 1 : 0), common);
        share_coefficients(atoms, model);
        Sum low;
        Sum high;
        for (const auto& [atom, coefficient] : atoms)
            (coefficient < 0 ? low : high).push_back({atom, std::abs(coefficient)});
        const auto attempt = [&](Op relation, Wide offset) {
            if (offset <= INT64_MIN || offset > INT64_MAX) return Term();
            const auto number = static_cast<int64_t>(offset);
            return make(relation, {written_sum(low, low.empty() ? -number : 0, model),
                                   written_sum(high, low.empty() ? 0 : number, model)});
        };
        if (commutes(op) && low.empty()) {
            return make(op,
                        {written_sum(high, 0, model), like(model, static_cast<int64_t>(-excess))});
        }
        if (commutes(op)) return attempt(op, excess);
        return shorter(attempt(op, excess),
                       op == Op::Lt ? attempt(Op::Le, excess - 1) : attempt(Op::Lt, excess + 1));
    }

    TermMap<Term> spelled_;
    TermMap<int> counts_;
    int reformed_ = 0;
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
