#include "rulegen/terminate/weight_order.h"

#include <algorithm>

#include "core/ir/statement.h"
#include "core/logic/z3_solvers.h"
#include "core/term/traverse.h"
#include "rulegen/terminate/path_order.h"
#include "rulegen/terminate/weights.h"

namespace pleat {
namespace {

constexpr unsigned rlimit = 100'000'000;
constexpr int tallest_nonlinear = 4;

// The search for parameters, over bit-vectors wide enough that nothing overflows.
class Search {
public:
    Search(const std::vector<Rewrite>& rewrites, Family family, Collect collect)
        : weights_(family, collect), solver_(limited({z3_, "QF_BV"}, rlimit)) {
        // Most typings of a rule, and many rules, ask the same of the parameters.
        std::map<std::vector<Polynomial>, size_t> numbers;
        for (const Rewrite& each : rewrites) {
            const std::vector<Polynomial> margins = weights_.margins(each);
            const auto [entry, is_new] = numbers.try_emplace(margins, numbers.size());
            demand_of.push_back(entry->second);
            if (!is_new) continue;
            z3::expr holds = z3_.bool_val(true);
            for (const Polynomial& margin : margins) holds = holds && is_natural(margin);
            gains_none.push_back(named("gains_none", holds));
            loses.push_back(named("loses", holds && is_natural(margins[0] - 1)));
            can_lose.push_back(std::ranges::any_of(
                margins[0].terms(), [](const auto& term) { return term.second > 0; }));
        }
        for (const Polynomial& condition : weights_.conditions) solver_.add(is_natural(condition));
    }

    std::vector<size_t> demand_of;  // By rewrite.
    // By demand.
    std::vector<z3::expr> gains_none;
    std::vector<z3::expr> loses;
    std::vector<bool> can_lose;

    // Which demands lose weight under the best parameters found. None do if there are none.
    std::vector<bool> solve(const ProofCache& cache) {
        for (const z3::expr& each : gains_none) solver_.add(each);
        std::vector<z3::expr> hopes;
        for (size_t i = 0; i < loses.size(); i++) {
            if (can_lose[i]) hopes.push_back(loses[i]);
        }
        const std::string problem = solver_.to_smt2();
        if (hopes.empty() || cache.holds(problem)) return can_lose;
        solver_.add(z3::mk_or(vector_of(hopes)));
        z3::check_result result = z3::unknown;
        bool is_all = true;
        while ((result = solver_.check(vector_of(hopes))) == z3::unsat &&
               !solver_.unsat_core().empty()) {
            const z3::expr given_up = solver_.unsat_core().back();
            std::erase_if(hopes, [&](const z3::expr& each) { return z3::eq(each, given_up); });
            is_all = false;
        }
        std::vector<bool> lighter(loses.size());
        if (result != z3::sat) return lighter;
        if (is_all) cache.add(problem);
        for (size_t i = 0; i < loses.size(); i++)
            lighter[i] = solver_.get_model().eval(loses[i], true).is_true();
        return lighter;
    }

    // A minimal set of demands that cannot all lose. One that can never lose need only not gain.
    std::vector<bool> conflict() {
        std::vector<bool> included(loses.size(), true);
        for (size_t dropped = loses.size(); dropped-- > 0;) {
            included[dropped] = false;
            std::vector<z3::expr> hopes;
            for (size_t i = 0; i < loses.size(); i++) {
                if (included[i]) hopes.push_back(can_lose[i] ? loses[i] : gains_none[i]);
            }
            included[dropped] = solver_.check(vector_of(hopes)) != z3::unsat;
        }
        return included;
    }

private:
    z3::expr_vector vector_of(const std::vector<z3::expr>& items) {
        z3::expr_vector all(z3_);
        for (const z3::expr& each : items) all.push_back(each);
        return all;
    }

    z3::expr named(const std::string& kind, const z3::expr& meaning) {
        z3::expr name = z3_.bool_const((kind + std::to_string(loses.size())).c_str());
        solver_.add(name == meaning);
        return name;
    }

    z3::expr is_natural(const Polynomial& polynomial) {
        if (std::ranges::all_of(polynomial.terms(),
                                [](const auto& term) { return term.second > 0; }))
            return z3_.bool_val(true);
        BigInt largest = 1;
        for (const auto& [monomial, coefficient] : polynomial.terms()) {
            BigInt product = abs(coefficient);
            for (const int parameter : monomial) product *= (1 << weights_.bits[parameter]) - 1;
            largest += product;
        }
        const auto width = static_cast<unsigned>(msb(largest)) + 1;
        std::array totals{z3_.bv_val(0, width), z3_.bv_val(0, width)};
        for (const auto& [monomial, coefficient] : polynomial.terms()) {
            z3::expr product = z3_.bv_val(abs(coefficient).str().c_str(), width);
            for (const int parameter : monomial) {
                const unsigned bits = weights_.bits[parameter];
                product = product *
                          z3::zext(z3_.bv_const(("p" + std::to_string(parameter)).c_str(), bits),
                                   width - bits);
            }
            z3::expr& total = totals[coefficient < 0 ? 1 : 0];
            total = total + product;
        }
        return z3::uge(totals[0], totals[1]);
    }

    Weights weights_;
    z3::context z3_;
    z3::solver solver_;
};

bool counts_operands(const Rewrite& rewrite) {
    const std::vector<Term> statements = post_order(rewrite.pattern, is_statement);
    return std::ranges::count(statements, Op::Declared, &Term::op) > 0;
}

bool applies(Family family, const std::vector<Rewrite>& rewrites, Collect collect) {
    if (family == Family::Scaled) return collect == Collect::Yes;
    // With every operand of every statement counted, the products are too many at any height.
    if (family == Family::Nonlinear && std::ranges::any_of(rewrites, counts_operands)) return false;
    // Degrees grow exponentially with height.
    return family != Family::Nonlinear || std::ranges::all_of(rewrites, [](const Rewrite& each) {
               return std::max(each.pattern.height(), each.replacement.height()) <=
                      tallest_nonlinear + (each.pattern.elem() == Elem::Statement ? 2 : 0);
           });
}

std::vector<Rewrite> selected(const std::vector<Rewrite>& rewrites, const Search& search,
                              const std::vector<bool>& flags, bool wanted) {
    std::vector<Rewrite> kept;
    for (size_t i = 0; i < rewrites.size(); i++) {
        if (flags[search.demand_of[i]] == wanted) kept.push_back(rewrites[i]);
    }
    return kept;
}

}  // namespace

std::vector<Rewrite> remove_lighter(std::vector<Rewrite> rewrites, Collect collect,
                                    const ProofCache& cache) {
    for (size_t before = 0; !rewrites.empty() && before != rewrites.size();) {
        before = rewrites.size();
        // A lowering makes terms larger, and weights that allow that take long to find.
        const bool paths_first = collect == Collect::No || is_statement(rewrites.front().pattern);
        if (paths_first) rewrites = remove_descending(rewrites, collect);
        for (const Family family :
             {Family::Linear, Family::Steep, Family::Scaled, Family::Nonlinear}) {
            // It is far cheaper than the last family, and takes rules of any height.
            if (family == Family::Nonlinear && !paths_first && rewrites.size() == before)
                rewrites = remove_descending(rewrites, collect);
            if (rewrites.size() < before || !applies(family, rewrites, collect)) continue;
            Search search(rewrites, family, collect);
            rewrites = selected(rewrites, search, search.solve(cache), false);
        }
    }
    return rewrites;
}

std::vector<Rewrite> conflicting(const std::vector<Rewrite>& rewrites, Collect collect) {
    Search search(rewrites, Family::Linear, collect);
    return selected(rewrites, search, search.conflict(), true);
}

}  // namespace pleat
