#include "core/logic/nonlinear.h"
#include "core/logic/abstractions.h"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/logic/polynomial.h"
#include "core/logic/z3_solvers.h"

namespace pleat {
namespace {

using z3::expr;
using Polynomials = std::set<Polynomial>;

constexpr size_t most_sums = 3000;
constexpr int instances_a_round = 12;
constexpr size_t most_monomials = 300;

bool compares_integers(const expr& e) {
    const Z3_decl_kind kind = kind_of(e);
    const bool compares = kind == Z3_OP_EQ || kind == Z3_OP_LE || kind == Z3_OP_LT ||
                          kind == Z3_OP_GE || kind == Z3_OP_GT;
    return compares && e.arg(0).is_int();
}

// An innermost choice between integers.
std::optional<expr> find_choice(const expr& e, std::unordered_set<unsigned>& seen) {
    if (!seen.insert(e.id()).second) return std::nullopt;
    for (unsigned i = 0; i < e.num_args(); i++) {
        if (std::optional<expr> inner = find_choice(e.arg(i), seen)) return inner;
    }
    return e.is_ite() && e.is_int() ? std::optional(e) : std::nullopt;
}

// One case of the formula, in linear form.
class Linearised {
public:
    Linearised(const expr& formula, const std::vector<Division>& divisions, Quotients quotients,
               NonlinearBudget& budget)
        : z3_(formula.ctx()), solver_(linear_solver(z3_, budget.rlimit)), budget_(budget) {
        for (const Division& each : divisions) factors_.insert(polynomial(each.divisor));
        solve_equalities(formula, true);
        for (const Division& each : divisions) {
            if (quotients == Quotients::Reduced) reduce(each);
        }
        Polynomials factors;
        for (const Polynomial& factor : factors_) factors.insert(solved(factor));
        factors_ = std::move(factors);
        solver_.add(abstracted(formula));
    }

    z3::check_result check() {
        const z3::check_result result = budget_.calls-- > 0 ? solver_.check() : z3::unknown;
        if (result == z3::unknown) budget_.calls = 0;
        return result;
    }

    // Offers ever more instances: multiples of single terms, then of sums of two and of three.
    bool is_refuted_with_lemmas() {
        const Polynomials divisors = factors_;
        for (const Polynomial& compared : compared_) {
            for (const auto& [monomial, coefficient] : compared.terms()) {
                for (const int unknown : monomial.size() > 1 ? monomial : Monomial())
                    factors_.insert(Polynomial::unknown(unknown));
            }
        }
        if (refuted_by_sums(factors_, compared_, 1) || refuted_by_sums(factors_, compared_, 2))
            return true;

        // Multiplying a whole comparison by a divisor relates a quotient to the quotient of that.
        Polynomials widened = compared_;
        for (const Polynomial& factor : factors_) {
            if (!divisors.empty() && !divides_any(factor, divisors)) continue;
            offer(factor, compared_);
            for (const Polynomial& compared : compared_) widened.insert(compared * factor);
        }
        return refuted_by_sums(divisors, compared_, 3) || refuted_by_sums(divisors, widened, 2);
    }

private:
    // The rule of signs for `factor` times each of `multiplier - 1`, `multiplier` and `multiplier +
    // 1`.
    struct Instance {
        Polynomial factor;
        Polynomial multiplier;
        Polynomial product;
    };

    static bool divides_any(const Polynomial& factor, const Polynomials& others) {
        return std::any_of(others.begin(), others.end(), [&](const Polynomial& other) {
            return (other / factor) * factor == other;
        });
    }

    static Polynomial normalised(const Polynomial& p) {
        return p.terms().empty() || p.terms().rbegin()->second > 0 ? p : p * -1;
    }

    static Polynomials multipliers(const Polynomial& factor, const Polynomials& products) {
        Polynomials found;
        for (const Polynomial& product : products) {
            const Polynomial multiplier = product / factor;
            if (multiplier.degree() > 0) found.insert(normalised(multiplier));
        }
        return found;
    }

    bool refuted_by_sums(const Polynomials& factors, const Polynomials& products, int summands) {
        if (budget_.calls <= 0) return false;
        for (const Polynomial& factor : factors) {
            Polynomials singles;
            for (Polynomial single : multipliers(factor, products)) {
                singles.insert(single);
                if (single.terms().contains({})) single.add({}, -single.terms().at({}));
                singles.insert(single);
            }
            Polynomials sums = singles;
            for (int count = 1; count < summands && sums.size() * singles.size() < most_sums;
                 count++) {
                for (const Polynomial& sum : Polynomials(sums)) {
                    for (const Polynomial& single : singles)
                        sums.insert({normalised(sum + single), normalised(sum - single)});
                }
            }
            offer(factor, sums);
        }
        return refuted_by_offered();
    }

    void offer(const Polynomial& factor, const Polynomials& multipliers) {
        for (const Polynomial& multiplier : multipliers) {
            if (multiplier.degree() > 0 && seen_.emplace(factor, multiplier).second)
                offered_.push_back({factor, multiplier, factor * multiplier});
        }
    }

    // Z3 is given only the instances that its models break, the shortest first.
    bool refuted_by_offered() {
        const auto length = [](const Instance& each) {
            return each.product.terms().size() + each.product.degree();
        };
        std::ranges::stable_sort(offered_, {}, length);
        while (true) {
            if (const z3::check_result result = check(); result != z3::sat)
                return result == z3::unsat;
            const z3::model model = solver_.get_model();
            std::map<Monomial, BigInt> values{{{}, 1}};
            int added = 0;
            std::erase_if(offered_, [&](const Instance& each) {
                if (added == instances_a_round || holds_in(model, values, each)) return false;
                add(each);
                added++;
                return true;
            });
            if (added == 0) return false;
        }
    }

    bool holds_in(const z3::model& model, std::map<Monomial, BigInt>& values,
                  const Instance& instance) {
        const auto value_of = [&](const Polynomial& p) {
            BigInt total;
            for (const auto& [monomial, coefficient] : p.terms()) {
                const auto [entry, is_new] = values.try_emplace(monomial);
                if (is_new)
                    entry->second =
                        BigInt(model.eval(unknown_for(monomial), true).get_decimal_string(0));
                total += entry->second * coefficient;
            }
            return total;
        };
        const BigInt b = value_of(instance.factor);
        const BigInt d = value_of(instance.multiplier);
        const BigInt product = value_of(instance.product);
        return std::ranges::all_of(std::array{-1, 0, 1}, [&](int k) {
            const int sign = b.sign() * (d - k).sign();
            return (sign < 0 || product >= b * k) && (sign > 0 || product <= b * k);
        });
    }

    void add(const Instance& instance) {
        const expr b = linear(instance.factor);
        const expr d = linear(instance.multiplier);
        const expr product = linear(instance.product);
        for (const int k : {-1, 0, 1}) {
            solver_.add(z3::implies((b >= 0 && d >= k) || (b <= 0 && d <= k), product >= b * k));
            solver_.add(z3::implies((b >= 0 && d <= k) || (b <= 0 && d >= k), product <= b * k));
        }
    }

    Polynomial polynomial(const expr& e) {
        if (const auto found = polynomials_.find(e.id()); found != polynomials_.end())
            return found->second;
        const Z3_decl_kind kind = kind_of(e);
        Polynomial result;
        if (std::string digits; e.is_numeral(digits)) {
            result = BigInt(digits);
        } else if (kind == Z3_OP_UMINUS) {
            result = polynomial(e.arg(0)) * -1;
        } else if (kind == Z3_OP_ADD || kind == Z3_OP_SUB || kind == Z3_OP_MUL) {
            result = polynomial(e.arg(0));
            for (unsigned i = 1; i < e.num_args(); i++) {
                const Polynomial next = polynomial(e.arg(i));
                result = kind == Z3_OP_MUL ? result * next
                                           : (kind == Z3_OP_ADD ? result + next : result - next);
            }
        } else {
            result = new_unknown();
        }
        if (result.terms().size() > most_monomials || result.degree() > 8) result = new_unknown();
        return polynomials_[e.id()] = result;
    }

    Polynomial new_unknown() { return Polynomial::unknown(unknowns_++); }

    Polynomial solved(Polynomial p) const {
        for (const auto& [unknown, value] : solutions_) p = p.with(unknown, value);
        return p;
    }

    // An equality that must hold, such as `c0 == q * c1`, removes an unknown.
    void solve_equalities(const expr& e, bool holds) {
        if (e.is_not()) return solve_equalities(e.arg(0), !holds);
        if (holds ? e.is_and() : e.is_or()) {
            for (unsigned i = 0; i < e.num_args(); i++) solve_equalities(e.arg(i), holds);
        }
        if (!holds || !e.is_eq() || !compares_integers(e)) return;
        const Polynomial zero = solved(polynomial(e.arg(0)) - polynomial(e.arg(1)));
        std::optional<std::pair<int, Polynomial>> best;
        for (const auto& [monomial, coefficient] : zero.terms()) {
            if (monomial.size() != 1 || abs(coefficient) != 1) continue;
            const Polynomial unknown = Polynomial::unknown(monomial[0]);
            const Polynomial value = unknown - zero * coefficient;
            if (value.with(monomial[0], 0) == value && (!best || !factors_.contains(unknown)))
                best = {monomial[0], value};
        }
        if (best) solutions_.push_back(*best);
    }

    // A change of unknowns, so it loses no solution.
    void reduce(const Division& division) {
        const Polynomial quotient = polynomial(division.quotient);
        const int unknown = quotient.terms().begin()->first.front();
        const Polynomial whole =
            solved(polynomial(division.dividend)) / solved(polynomial(division.divisor));
        if (!whole.terms().empty() && solved(quotient) == quotient &&
            whole.with(unknown, 0) == whole)
            solutions_.emplace_back(unknown, whole + new_unknown());
    }

    expr unknown_for(const Monomial& monomial) {
        std::string name = "product";
        for (const int unknown : monomial) name += "!" + std::to_string(unknown);
        return z3_.int_const(name.c_str());
    }

    expr linear(const Polynomial& p) {
        expr total = z3_.int_val(0);
        for (const auto& [monomial, coefficient] : p.terms()) {
            const expr factor = z3_.int_val(coefficient.str().c_str());
            total = total + (monomial.empty() ? factor : factor * unknown_for(monomial));
        }
        return total;
    }

    expr abstracted(const expr& e) {
        if (const auto found = abstracted_.find(e.id()); found != abstracted_.end())
            return found->second;
        z3::expr_vector arguments(z3_);
        if (compares_integers(e)) {
            const Polynomial difference = solved(polynomial(e.arg(0)) - polynomial(e.arg(1)));
            compared_.insert(normalised(difference));
            arguments.push_back(linear(difference));
            arguments.push_back(z3_.int_val(0));
        } else {
            for (unsigned i = 0; i < e.num_args(); i++) {
                if (!e.arg(i).is_bool())
                    return z3_.bool_const(("condition!" + std::to_string(e.id())).c_str());
                arguments.push_back(abstracted(e.arg(i)));
            }
        }
        return abstracted_.emplace(e.id(), e.decl()(arguments)).first->second;
    }

    z3::context& z3_;
    z3::solver solver_;
    NonlinearBudget& budget_;
    int unknowns_ = 0;
    std::unordered_map<unsigned, Polynomial> polynomials_;
    std::unordered_map<unsigned, expr> abstracted_;
    std::vector<std::pair<int, Polynomial>> solutions_;
    Polynomials compared_;
    Polynomials factors_;
    std::set<std::pair<Polynomial, Polynomial>> seen_;
    std::vector<Instance> offered_;
};

bool refute_cases(const expr& formula, const std::vector<Division>& divisions, Quotients quotients,
                  NonlinearBudget& budget) {
    Linearised linearised(formula, divisions, quotients, budget);
    if (const z3::check_result result = linearised.check(); result != z3::sat)
        return result == z3::unsat;
    std::unordered_set<unsigned> seen;
    const std::optional<expr> choice = find_choice(formula, seen);
    if (!choice) return linearised.is_refuted_with_lemmas();

    z3::context& z3 = formula.ctx();
    const auto refuted_with = [&](const expr& condition, const expr& value) {
        z3::expr_vector from(z3);
        z3::expr_vector to(z3);
        from.push_back(*choice);
        to.push_back(value);
        std::vector<Division> chosen = divisions;
        for (Division& each : chosen) {
            each.dividend = each.dividend.substitute(from, to);
            each.divisor = each.divisor.substitute(from, to);
        }
        return refute_cases(expr(formula).substitute(from, to) && condition, chosen, quotients,
                            budget);
    };
    return refuted_with(choice->arg(0), choice->arg(1)) &&
           refuted_with(!choice->arg(0), choice->arg(2));
}

}  // namespace

bool refute_nonlinear(const expr& formula, const std::vector<Division>& divisions,
                      Quotients quotients, NonlinearBudget budget) {
    return refute_cases(formula, divisions, quotients, budget);
}

}  // namespace pleat
