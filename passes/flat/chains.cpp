#include "passes/flat/chains.h"

#include <algorithm>
#include <numeric>

#include "core/compile/index_ranges.h"
#include "core/reason/walk.h"
#include "core/term/evaluate.h"
#include "passes/analysis/entry.h"

namespace pleat {
namespace {

constexpr int64_t typical_size = 5000;
// Accesses are compared in pairs, and far fewer than these fill the registers.
constexpr size_t most_accesses = 256;
constexpr int most_solver_calls = 16;

// Of a position, in the middle, first and last iteration.
using SampledPositions = std::array<std::optional<Scalar>, 3>;

// A load or store, and the others that mean the same.
struct Access {
    std::vector<Term> spellings;
    SampledPositions position_now;
    SampledPositions position_next;

    Term term() const { return spellings[0]; }
};

Term position_in(Term access) {
    return access.is(Op::Store) ? Store::of(access).position : Load::of(access).position;
}

Type type_of(Term access) {
    return (access.is(Op::Store) ? Store::of(access).value : access).type();
}

class ChainFinder {
public:
    ChainFinder(Compilation& compilation, const Loop& loop, const Surroundings& around)
        : compilation_(compilation),
          loop_(loop),
          around_(around),
          tier_(loop.has(Attribute::Carry) ? Tier::Solver : Tier::Facts) {}

    Chains find() {
        gather(loop_.body);
        if (certain_.size() < 2) return {};
        choose_samples();
        const FactScope scope(compilation_.facts());
        enter_body(compilation_.facts(), loop_.term());
        std::vector<Access> accesses = candidates();
        compilation_.facts().assume(loop_.variable + 1 < loop_.range.end);

        const size_t none = accesses.size();
        std::vector<size_t> source_of(none, none);
        std::vector<bool> is_source(none);
        for (size_t i = 0; i < none; i++) {
            for (size_t j = 0; j < none && source_of[i] == none; j++) {
                if (i == j || is_source[j] || !is_fed_by(accesses[i], accesses[j])) continue;
                source_of[i] = j;
                is_source[j] = true;
            }
        }
        // Loads that feed each other in a circle have no first link, and stay as they are.
        for (size_t first = 0; first < none; first++) {
            if (is_source[first] || source_of[first] == none) continue;
            Chain& chain = found_.chains.emplace_back();
            size_t at = first;
            for (; source_of[at] != none; at = source_of[at])
                chain.links.push_back(accesses[at].spellings);
            chain.source = accesses[at].spellings;
        }
        return std::move(found_);
    }

private:
    // Lists, in order, the accesses that each iteration is sure to make.
    void gather(Term statement) {
        // What a check's message shows is read only if it fails.
        const std::vector<Term> evaluated = statement.is(Op::Check)
                                                ? std::vector{Check::of(statement).condition}
                                                : own_expressions(statement);
        for (const Term expression : may_have_left_ ? std::vector<Term>() : evaluated) {
            for (const Term load : find_all(expression, Op::Load)) {
                if (std::ranges::count(certain_, load) == 0) add_certain(load);
            }
        }
        for (const Term variable : bound_variables(statement)) bound_inside_.insert(variable);
        if (is_unconditional(statement)) {
            for (const Term each : statement.operands()) {
                if (is_statement(each)) gather(each);
            }
            return;
        }
        if (statement.is(Op::Store)) add_certain(statement);
        for (const Term each : post_order(statement, is_statement)) {
            if (each.is(Op::Store))
                stores_[array_of(each)].push_back(each == statement ? each : Term());
            if (each.is(Op::Extern)) stores_[array_of(each.last())].emplace_back();
            // A later load may rely on it to be in bounds.
            may_have_left_ |=
                (each.is(Op::Check) && !is_overflow_check(each)) || each.is(Op::Extern);
        }
    }

    void add_certain(Term access) {
        if (certain_.size() < most_accesses) certain_.push_back(access);
    }

    // Whether its place is known before the iteration begins, and its array changes in at most one
    // store, which is sure to run.
    bool is_predictable(Term access) {
        const std::vector<Term>& stores = stores_[array_of(access)];
        if (stores.size() > 1 || (stores.size() == 1 && !stores[0]) ||
            around_.aliased.contains(array_of(access).name()) ||
            !uses(position_in(access), loop_.variable))
            return false;
        return std::ranges::none_of(
            std::array{array_of(access), position_in(access), access.last()}, [&](Term part) {
                return part.reads_memory() ||
                       std::ranges::any_of(bound_inside_,
                                           [&](Term variable) { return uses(part, variable); });
            });
    }

    std::vector<Access> candidates() {
        std::vector<Access> accesses;
        TermSet stored;
        for (const Term each : certain_) {
            const bool is_after_store = each.is(Op::Load) && stored.contains(array_of(each));
            if (each.is(Op::Store)) stored.insert(array_of(each));
            const auto same_array = std::ranges::count(certain_, array_of(each),
                                                       [](Term other) { return array_of(other); });
            if (same_array < 2 || !is_predictable(each) || (is_after_store && is_spoiled(each)))
                continue;
            const Access access{
                {each}, samples(position_in(each), 0), samples(position_in(each), 1)};
            const auto same = std::ranges::find_if(accesses, [&](const Access& other) {
                return each.is(Op::Load) && other.term().is(Op::Load) &&
                       other.position_now == access.position_now && agree(each, 0, other.term());
            });
            same == accesses.end() ? accesses.push_back(access) : same->spellings.push_back(each);
        }
        for (const Access& access : accesses) {
            const std::vector<Term>& stores = stores_[array_of(access.term())];
            if (stores.empty() || access.term().is(Op::Store) || !is_spoiled(access.term()))
                continue;
            std::vector<Term>& spoiled = found_.spoiled_by[stores[0]];
            spoiled.insert(spoiled.end(), access.spellings.begin(), access.spellings.end());
        }
        return accesses;
    }

    // Positions are compared at a few points before anything is proved. They were simplified under
    // the ranges of the loops, so the points are to lie in those.
    void choose_samples() {
        for (const Term size : compilation_.pipeline.sizes())
            sampled_[size] = {Elem::Index, typical_size + static_cast<int64_t>(size.hash() % 997)};
        const auto inside = [&](Range range) {
            const int64_t first = sample(range.begin).value_or(Scalar()).bits;
            const int64_t last = std::max(sample(range.end - 2).value_or(Scalar()).bits, first);
            return std::array{std::midpoint(first, last), first, last};
        };
        for (const Loop& outer : around_.loops)
            sampled_[outer.variable] = {Elem::Index, inside(outer.range)[0]};
        sampled_iterations_ = inside(loop_.range);
    }

    std::optional<Scalar> sample(Term term) const {
        if (term.reads_memory()) return std::nullopt;
        TermMap<Scalar> values;
        for (const Term each : find_all(term, Op::Var)) {
            const Scalar arbitrary{Elem::Index, static_cast<int64_t>(each.hash() % 61) + 20};
            values[each] =
                sampled_.contains(each) ? sampled_.at(each) : *convert(arbitrary, each.elem());
        }
        return evaluate(term, values);
    }

    SampledPositions samples(Term position, int64_t steps) {
        SampledPositions values;
        std::ranges::transform(sampled_iterations_, values.begin(), [&](int64_t iteration) {
            sampled_[loop_.variable] = {Elem::Index, iteration + steps};
            return sample(position);
        });
        return values;
    }

    bool proves(Term claim) {
        return compilation_.facts().known(claim) ||
               (tier_ == Tier::Solver && solver_calls_++ < most_solver_calls &&
                compilation_.oracle.prove(claim));
    }

    // Whether `a`, so many iterations on, touches just what `b` does.
    bool agree(Term a, int64_t steps, Term b) {
        if (array_of(a) != array_of(b) || type_of(a) != type_of(b)) return false;
        const auto is_same = [&](Term of_a, Term of_b) {
            const Term stepped =
                compilation_.simplify(substitute(of_a, loop_.variable, loop_.variable + steps));
            return stepped == compilation_.simplify(of_b) || proves(eq(stepped, of_b));
        };
        return is_same(position_in(a), position_in(b)) && is_same(a.last(), b.last());
    }

    // Whether the store of the same iteration may touch what the load does.
    bool is_spoiled(Term load) {
        const std::vector<Term>& stores = stores_[array_of(load)];
        if (stores.empty()) return false;
        const Term written = position_in(stores.front());
        if (!is_predictable(stores[0])) return true;
        const auto span_of = [](Term position) -> std::optional<Range> {
            if (!position.type().is_vector()) return Range{position, position + 1};
            if (!position.is(Op::Ramp) || !Ramp::of(position).stride.is_constant(1))
                return std::nullopt;
            return Range{Ramp::of(position).base, Ramp::of(position).base + position.type().lanes};
        };
        const std::optional<Range> a = span_of(position_in(load));
        const std::optional<Range> b = span_of(written);
        return !a || !b ||
               !compilation_.oracle.holds(
                   compilation_.simplify(either(a->end <= b->begin, b->end <= a->begin)), tier_);
    }

    // No lane is skipped, or overwritten by another.
    static bool stores_every_lane(Term store) {
        const Term position = position_in(store);
        return store.last().is_constant(1) &&
               (!position.type().is_vector() ||
                (position.is(Op::Ramp) && Ramp::of(position).stride.is(Op::Const) &&
                 !Ramp::of(position).stride.is_constant(0)));
    }

    bool is_fed_by(const Access& load, const Access& source) {
        if (!load.term().is(Op::Load) || load.position_next != source.position_now ||
            !agree(load.term(), 1, source.term()))
            return false;
        return source.term().is(Op::Store) ? stores_every_lane(source.term())
                                           : !is_spoiled(source.term());
    }

    Compilation& compilation_;
    const Loop& loop_;
    const Surroundings& around_;
    TermMap<Scalar> sampled_;
    std::array<int64_t, 3> sampled_iterations_{};
    Tier tier_;
    int solver_calls_ = 0;
    std::vector<Term> certain_;
    TermMap<std::vector<Term>> stores_;  // By array. Null for one that might not run.
    TermSet bound_inside_;
    bool may_have_left_ = false;
    Chains found_;
};

}  // namespace

Chains find_chains(Compilation& compilation, const Loop& loop, const Surroundings& around) {
    return ChainFinder(compilation, loop, around).find();
}

}  // namespace pleat
