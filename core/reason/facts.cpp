#include "core/reason/facts.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cmath>
#include <utility>

#include "core/reason/aliasing.h"
#include "core/reason/refuter.h"
#include "core/reason/samples.h"
#include "core/term/canonical.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr size_t most_relevant_facts = 24;
// As many terms as the processor's cache holds the samples and ranges of.
constexpr size_t most_remembered = 2000;

// What one fact says about one term.
struct Learned {
    size_t entry;
    Term term;
    Interval interval;
    Congruence congruence;
};

struct Entry {
    Term fact;  // Null where a variable was rebound.
    ScopeId scope;
    Samples::Points failures;  // Where this or an earlier fact fails.
    size_t hidden_by = 0;      // The mark just after the entry that rebound one of its variables.
};

// A comparison that went to the refuter. Several rules ask the same one in turn.
struct Asked {
    Term a;
    Term b;
    ScopeId scope;
    Op comparison;
    bool holds;
};

uint64_t key_of(ScopeId scope, Term term) {
    return static_cast<uint64_t>(scope) << 32 | term.id();
}

// Spreads a term over its summands, if it is a sum that does not wrap.
void spread(Term term, int64_t factor, std::vector<Summand>& summands, int depth = 0) {
    if (term.elem() != Elem::Index || !is_linear(term) || depth == 8)
        return summands.push_back({term, factor});
    for_each_summand(term, [&](Term operand, int64_t coefficient) {
        if (coefficient == 0 || coefficient == INT64_MIN) return summands.push_back({term, factor});
        if (is_scaled(term)) return summands.push_back({operand, factor * coefficient});
        spread(operand, factor * coefficient, summands, depth + 1);
    });
}

// The comparison that holds of the swapped operands exactly where this one fails.
Op opposite(Op comparison) {
    if (commutes(comparison)) return comparison == Op::Eq ? Op::Ne : Op::Eq;
    return comparison == Op::Lt ? Op::Le : Op::Lt;
}

// If two terms differ by a constant alone, the constant that each adds.
std::optional<std::pair<Scalar, Scalar>> constant_offsets(const Term& a, const Term& b) {
    if (a.is(Op::Const) && b.is(Op::Const)) return std::pair(a.value(), b.value());
    if (a.elem() != Elem::Index) return std::nullopt;
    std::array<Terms, 2> atoms{list_operands(Op::Add, a), list_operands(Op::Add, b)};
    std::array<Scalar, 2> offsets{Scalar{Elem::Index, 0}, Scalar{Elem::Index, 0}};
    for (const int side : {0, 1}) {
        if (atoms[side].empty() || !atoms[side].back().is(Op::Const)) continue;
        offsets[side] = atoms[side].back().value();
        atoms[side] = atoms[side].first(atoms[side].size() - 1);
    }
    return std::ranges::equal(atoms.front(), atoms.back())
               ? std::optional(std::pair(offsets.front(), offsets.back()))
               : std::nullopt;
}

// The range of a float once truncated, unless it is NaN.
Interval float_range(Term term) {
    if (term.is(Op::Const) && !std::isnan(term.value().real())) {
        return Interval::point(static_cast<Wide>(std::clamp(term.value().real(), -1e25, 1e25)));
    }
    if ((!term.is(Op::Min) && !term.is(Op::Max)) || term.size() > 100) return {};
    return apply(term.op(), float_range(term.left()), float_range(term.right()));
}

// A cast from a float truncates and saturates, and gives 0 for NaN.
Interval truncated_range(Term cast) {
    if (cast.elem() == Elem::Bool) return {};
    return meet(hull(float_range(cast.operand()), Interval::point(0)),
                {lowest(cast.elem()), highest(cast.elem())});
}

}  // namespace

struct Facts::State {
    explicit State(Facts& facts) : refuter(facts) {}

    std::vector<Entry> entries;
    std::vector<Learned> learned;
    boost::unordered_flat_map<uint64_t, ScopeId> scopes;
    boost::unordered_flat_map<uint64_t, Interval> intervals;
    boost::unordered_flat_map<uint64_t, Congruence> congruences;
    std::array<Asked, 256> asked{};
    Samples samples;
    Refuter refuter;
    std::vector<Term> relevant;

    bool is_counterexample(Samples::Points failures) const {
        return (failures & ~(entries.empty() ? 0 : entries.back().failures)) != 0;
    }

    // Only a variable that no fact mentions may move, or the facts' own samples would be stale.
    void confine(Term variable, Term low, Term high) {
        if (!variable.is(Op::Var) || variable.type() != Elem::Index) return;
        const auto mentions = [&](const Entry& entry) {
            return entry.fact && uses(entry.fact, variable);
        };
        if (std::ranges::none_of(entries, mentions)) samples.confine(variable, low, high);
    }

    // The facts linked to these variables, directly or through one another, newest first.
    Terms facts_about(uint64_t variables) {
        relevant.clear();
        for (uint64_t covered = 0; covered != variables;) {
            const uint64_t before = std::exchange(covered, variables);
            for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
                if (!entry->fact || entry->hidden_by != 0 || relevant.size() == most_relevant_facts)
                    continue;
                const uint64_t own = entry->fact.variable_bits();
                if ((own & covered) == 0 || (own & before) != 0) continue;
                relevant.push_back(entry->fact);
                variables |= own;
            }
        }
        return relevant;
    }
};

Facts::Facts() : state_(std::make_unique<State>(*this)) {}
Facts::~Facts() = default;

void Facts::forget_after(size_t mark) {
    auto& entries = state_->entries;
    entries.resize(depth_ = mark);
    for (Entry& entry : entries) {
        if (entry.hidden_by > mark) entry.hidden_by = 0;
    }
    while (!state_->learned.empty() && state_->learned.back().entry >= mark)
        state_->learned.pop_back();
    scope_ = entries.empty() ? ScopeId::NoFacts : entries.back().scope;
}

void Facts::trim() {
    if (state_->samples.size() < most_remembered || depth_ > 0) return;
    state_->samples.forget();
    state_->intervals.clear();
    state_->congruences.clear();
}

std::vector<Term> Facts::conditions() const {
    std::vector<Term> found;
    for (const Entry& entry : state_->entries) {
        if (entry.fact && entry.hidden_by == 0) found.push_back(entry.fact);
    }
    return found;
}

void Facts::push(Term key, Term fact) {
    auto& entries = state_->entries;
    const auto next = static_cast<ScopeId>(state_->scopes.size() + 1);
    scope_ = state_->scopes.try_emplace(key_of(scope_, key), next).first->second;
    const Samples::Points earlier = entries.empty() ? 0 : entries.back().failures;
    const bool needs_sampling = fact && earlier != Samples::all_points;
    depth_++;
    entries.push_back({fact, scope_,
                       static_cast<Samples::Points>(
                           earlier | (needs_sampling ? state_->samples.failures(fact) : 0))});
}

void Facts::rebind(Term variable) {
    bool hides = false;
    for (Entry& entry : state_->entries) {
        if (!entry.fact || entry.hidden_by != 0 || !uses(entry.fact, variable)) continue;
        entry.hidden_by = mark() + 1;
        hides = true;
    }
    if (hides) push(list(variable.context(), {&variable, 1}), Term());
}

void Facts::assume(Term condition) {
    if (condition.type().is_vector()) return;
    for (const Term each : conjuncts(condition)) {
        if (!each.reads_memory()) assume_conjunct(each);
    }
}

void Facts::assume_conjunct(Term condition) {
    if (condition.is(Op::Not) && condition.height() < tallest_analysed) {
        const Term inner = condition.operand();
        if (inner.is(Op::Or) && inner.size() < 1000) {
            for (const Term each : inner.operands()) assume_conjunct(negation(each));
            return;
        }
        if (is_comparison(inner.op()) && integers.has(inner.left().elem())) {
            return assume_conjunct(make(opposite(inner.op()), {inner.right(), inner.left()}));
        }
    }
    // Bounds are worked out in the scope before this fact, and recorded in the scope after it.
    const bool compares = is_comparison(condition.op()) && integers.has(condition.left().elem());
    std::vector<Learned>& learned = state_->learned;
    const size_t entry = mark();
    if (compares && !condition.is(Op::Ne) && !condition.is(Op::Eq) &&
        condition.left().is(Op::Const))
        state_->confine(condition.right(), condition.left(), {});
    if (condition.is(Op::Eq))
        state_->confine(condition.left(), condition.right(), condition.right());
    if (compares && !condition.is(Op::Ne))
        learn_bounds(condition.left(), condition.right(), condition.is(Op::Lt) ? 1 : 0);
    if (compares && condition.is(Op::Eq)) {
        learn_bounds(condition.right(), condition.left(), 0);
        for (const Term term : condition.operands()) {
            const Congruence other =
                congruence(term == condition.left() ? condition.right() : condition.left());
            learned.push_back({entry, term, {}, other});
            if (term.is(Op::Mod) && term.right().is(Op::Const) && term.right().payload() > 0) {
                learned.push_back({entry, term.left(), {}, other.modulo(term.right().payload())});
            }
        }
    }
    if (condition.is(Op::Var)) learned.push_back({entry, condition, Interval::point(1), {}});
    if (condition.is(Op::Not))
        learned.push_back({entry, condition.operand(), Interval::point(0), {}});
    push(condition, condition);
}

// From `low + gap <= high`, bounds each summand by the ranges of the others.
void Facts::learn_bounds(Term low, Term high, int gap) {
    std::vector<Summand> summands;
    spread(high, 1, summands);
    spread(low, -1, summands);
    if (summands.size() > 8) return;
    for (const Summand& own : summands) {
        if (own.atom.is(Op::Const)) continue;
        Interval others = Interval::point(-gap);
        for (const Summand& other : summands) {
            if (&other != &own)
                others = others + interval(other.atom) * Interval::point(other.coefficient);
        }
        if (!others.has_high()) continue;
        const Interval bound{-floor_div<Wide>(others.high, std::abs(own.coefficient)),
                             Interval::unbounded};
        state_->learned.push_back({mark(), own.atom, own.coefficient > 0 ? bound : -bound, {}});
    }
}

void Facts::enter_operand(Op parent, Terms earlier) {
    const size_t position = earlier.size();
    if (position == 0) return;
    const Term first = earlier.front();
    if (parent == Op::If || parent == Op::Branch || parent == Op::Select)
        assume(position == position_of(Op::If, "then") ? first : negation(first));
    if (parent == Op::Block && earlier.back().is(Op::Check))
        assume(Check::of(earlier.back()).condition);
    if (!binds(parent) || std::cmp_not_equal(position + 1, info(parent).arity)) return;

    const Terms variables = first.is(Op::List) ? first.operands() : Terms(&first, 1);
    for (const Term variable : variables) rebind(variable);
    const auto relate = [&](Op op, Term a, Term b, Term outer) {
        const auto is_used = [&](Term variable) { return uses(outer, variable); };
        if (std::none_of(variables.begin(), variables.end(), is_used)) assume(make(op, {a, b}));
    };
    if (parent == Op::For) {
        constexpr size_t begin = position_of(Op::For, "range");
        const Range range{earlier[begin], earlier[begin + 1]};
        state_->confine(first, range.begin, range.end - 1);
        relate(Op::Lt, first, range.end, range.end);
        relate(Op::Le, range.begin, first, range.begin);
    }
    if ((parent == Op::Allocate || parent == Op::Realize) && find_attribute(earlier.back(), Attribute::Alias))
        assume(arrays_may_alias(first.context()));
    // The variables of a `Produce` get no facts: its body must work for any region that they name.
    if (parent == Op::Let && (integers | only_bool).has(first.elem()))
        relate(Op::Eq, first, earlier.back(), earlier.back());
}

bool Facts::known(Op comparison, Term a, Term b) {
    if (const auto offsets = constant_offsets(a, b))
        return apply(comparison, offsets->first, offsets->second)->bits != 0;
    if (state_->is_counterexample(state_->samples.failures(comparison, a, b))) return false;
    // Taking a large dividend apart seldom shows more than its congruence does.
    if (commutes(comparison) && a.is(Op::Const)) std::swap(a, b);
    if (commutes(comparison) && a.is(Op::Mod) && a.right().is(Op::Const) &&
        a.right().payload() > 0 && b.is(Op::Const) && a.size() > 12) {
        const Congruence remainder = congruence(a.left()).modulo(a.right().payload());
        const bool is_possible = interval(b).within(interval(a)) &&
                                 floor_mod(b.payload(), remainder.modulus) == remainder.residue;
        return comparison == Op::Ne ? !is_possible
                                    : is_possible && remainder.modulus == a.right().payload();
    }
    Asked& last = state_->asked[(a.id() * 31 + b.id()) % state_->asked.size()];
    if (last.a != a || last.b != b || last.comparison != comparison || last.scope != scope_) {
        const Terms facts = state_->facts_about(a.variable_bits() | b.variable_bits());
        last = {a, b, scope_, comparison, state_->refuter.proves(comparison, a, b, facts)};
    }
    return last.holds;
}

std::optional<bool> Facts::decide_quickly(Term comparison) {
    const Op op = comparison.op();
    const Term left = comparison.left();
    const Term right = comparison.right();
    if (commutes(op) && !constant_offsets(left, right)) return std::nullopt;
    if (known(op, left, right)) return true;
    if (commutes(op) || known(opposite(op), right, left)) return false;
    return std::nullopt;
}

bool Facts::known(Term claim) {
    if (claim.is(Op::Const)) return claim.payload() != 0;
    if (is_comparison(claim.op())) return known(claim.op(), claim.left(), claim.right());
    if (state_->is_counterexample(state_->samples.failures(claim))) return false;
    return state_->refuter.proves(claim, state_->facts_about(claim.variable_bits()));
}

Interval Facts::unwrapped_interval(Term term) {
    if (term.is(Op::Const)) return Interval::point(term.value().integer());
    if (term.height() > tallest_analysed) return {};
    switch (term.op()) {
    case Op::Broadcast: return interval(Broadcast::of(term).value);
    case Op::Cast:
        return floats.has(term.operand().elem()) ? truncated_range(term) : interval(term.operand());
    case Op::Ramp:
        return interval(Ramp::of(term).base) +
               interval(Ramp::of(term).stride) * Interval{0, term.type().lanes - 1};
    case Op::Select:
        return hull(interval(Select::of(term).then), interval(Select::of(term).otherwise));
    case Op::Neg: return -interval(term.operand());
    case Op::Clz:
    case Op::Ctz:
    case Op::Popcount: return {0, bit_width(term.elem())};
    case Op::BitNot: return -interval(term.operand()) + Interval::point(-1);
    case Op::Abs:
        return {std::max({Wide{0}, interval(term.operand()).low, -interval(term.operand()).high}),
                interval(term.operand()).magnitude()};
    default: break;
    }
    if (info(term.op()).typing != Typing::Same || !integers.has(term.elem()) || term.arity() < 2)
        return {};
    if (term.is(Op::Add) || is_scaled(term)) {
        // Signed coefficients give the same value after wrapping, and `x - 1` a usable range.
        Interval total = Interval::point(0);
        for (const Term operand : list_operands(Op::Add, term)) {
            const auto [atom, coefficient] = summand_of(operand);
            total =
                total + (atom ? interval(atom) : Interval::point(1)) * Interval::point(coefficient);
        }
        return total;
    }
    Interval result = interval(term.operands().front());
    for (const Term operand : term.operands().subspan(1))
        result = apply(term.op(), result, interval(operand));
    if (term.is(Op::Mul) && term.left() == term.right()) result.low = std::max<Wide>(result.low, 0);
    return result;
}

Interval Facts::interval(Term term) {
    if (term.is(Op::Const)) return Interval::point(term.value().integer());
    const uint64_t key = key_of(scope_, term);
    if (const auto found = state_->intervals.find(key); found != state_->intervals.end())
        return found->second;
    Interval result = unwrapped_interval(term);
    if (!result.within(Interval::of(term.elem()))) result = Interval::of(term.elem());
    for (const Learned& each : state_->learned) {
        if (each.term != term || each.entry >= mark() || state_->entries[each.entry].hidden_by != 0)
            continue;
        // Facts that contradict each other mark code that never runs, where any range will do.
        if (const Interval met = meet(result, each.interval); met.low <= met.high) result = met;
    }
    return state_->intervals[key] = result;
}

Congruence Facts::derive_congruence(Term term) {
    switch (term.op()) {
    case Op::Broadcast: return congruence(Broadcast::of(term).value);
    case Op::Cast:
        return integers.has(term.operand().elem()) ? congruence(term.operand()) : Congruence();
    case Op::Ramp:
        return congruence(Ramp::of(term).base) + congruence(Ramp::of(term).stride) * Congruence();
    case Op::Select:
        return hull(congruence(Select::of(term).then), congruence(Select::of(term).otherwise));
    case Op::Neg: return congruence(term.operand()) * Congruence{0, -1};
    case Op::Sub: return congruence(term.left()) + congruence(term.right()) * Congruence{0, -1};
    case Op::Mul: return congruence(term.left()) * congruence(term.right());
    case Op::Div:
    case Op::Mod: {
        if (!term.right().is(Op::Const) || term.right().payload() <= 0) return {};
        const int64_t divisor = term.right().payload();
        const Congruence dividend = congruence(term.left());
        if (term.is(Op::Mod)) return dividend.modulo(divisor);
        if (dividend.modulus % divisor != 0) return {};
        return Congruence::make(dividend.modulus / divisor, floor_div(dividend.residue, divisor));
    }
    case Op::Add:
    case Op::Min:
    case Op::Max: {
        Congruence result = congruence(term.operands().front());
        for (const Term operand : term.operands().subspan(1)) {
            if (result.modulus == 1) break;
            result =
                term.is(Op::Add) ? result + congruence(operand) : hull(result, congruence(operand));
        }
        return result;
    }
    default: return {};
    }
}

Congruence Facts::congruence(Term term) {
    if (term.is(Op::Const)) return Congruence::make(0, term.value().integer());
    if (term.height() > tallest_analysed || (term.is(Op::Var) && state_->learned.empty()))
        return {};
    const uint64_t key = key_of(scope_, term);
    if (const auto found = state_->congruences.find(key); found != state_->congruences.end())
        return found->second;
    Congruence result = derive_congruence(term);
    // Wrapping adds a multiple of a power of two.
    if (term.elem() != Elem::Index)
        result = result.modulo(int64_t{1} << std::min(bit_width(term.elem()), 32));
    for (const Learned& each : state_->learned) {
        if (each.term != term || each.entry >= mark() || state_->entries[each.entry].hidden_by != 0)
            continue;
        if (result.modulus != 0 &&
            (each.congruence.modulus == 0 || each.congruence.modulus > result.modulus)) {
            result = each.congruence;
        }
    }
    return state_->congruences[key] = result;
}

}  // namespace pleat
