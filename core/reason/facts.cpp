#include "core/reason/facts.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <utility>

#include "core/reason/aliasing.h"
#include "core/reason/float_range.h"
#include "core/reason/known_bits.h"
#include "core/reason/products.h"
#include "core/reason/refuter.h"
#include "core/reason/samples.h"
#include "core/reason/small_ranges.h"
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
    Interval interval = {};
    Congruence congruence = {};
    KnownBits bits = {};
    FloatRange float_range = {};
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

bool is_remainder_by_constant(Term term) {
    return term.is(Op::Mod) && term.elem() == Elem::Index && term.right().is(Op::Const) &&
           term.right().payload() > 0;
}

Interval ends_of_remainder(Term remainder, Facts& facts) {
    const int64_t divisor = remainder.right().payload();
    const auto [modulus, residue] = facts.congruence(remainder.left()).modulo(divisor);
    const Interval ends{residue, Wide{divisor} - modulus + residue};
    constexpr OpMask bounding =
        bit(Op::Min) | bit(Op::Mod) | bit(Op::TRem) | bit(Op::Cast) | bit(Op::Select);
    return remainder.left().contains(bounding) ? meet(ends, facts.interval(remainder)) : ends;
}

bool is_bitwise(Term term) {
    return term.is(Op::BitAnd) || term.is(Op::BitOr) || term.is(Op::BitXor) ||
           term.is(Op::BitNot) || term.is(Op::Shl) || term.is(Op::Shr);
}

// Whether a sized integer may differ from what its operator gives on mathematical integers.
bool may_wrap(Term term, Facts& facts) {
    const auto is_subtracted = [](Term operand) { return summand_of(operand).coefficient < 0; };
    if (unsigned_ints.has(term.elem()) &&
        std::ranges::any_of(list_operands(Op::Add, term), is_subtracted))
        return true;
    return !facts.unwrapped_interval(term).within(Interval::of(term.elem()));
}

}  // namespace

struct Facts::State {
    explicit State(Facts& facts) : facts(facts), refuter(facts) {}

    Facts& facts;
    std::vector<Entry> entries;
    std::vector<Learned> learned;
    boost::unordered_flat_map<uint64_t, ScopeId> scopes;
    boost::unordered_flat_map<uint64_t, Interval> intervals;
    boost::unordered_flat_map<uint64_t, Congruence> congruences;
    boost::unordered_flat_map<uint64_t, KnownBits> known_bits;
    boost::unordered_flat_map<uint64_t, FloatRange> float_ranges;
    std::array<Asked, 256> asked{};
    Samples samples;
    Refuter refuter;
    std::vector<Term> relevant;

    bool is_counterexample(Samples::Points failures) const {
        return (failures & ~(entries.empty() ? 0 : entries.back().failures)) != 0;
    }

    template <typename Visit>
    void for_each_learned(Term term, Visit visit) const {
        for (const Learned& each : learned) {
            if (each.term == term && each.entry < entries.size() &&
                entries[each.entry].hidden_by == 0)
                visit(each);
        }
    }

    KnownBits derived_bits(Term term) {
        return bits_from_operands(term, [this](Term operand) { return bits(operand); });
    }

    KnownBits bits(Term term) {
        if (term.is(Op::Const)) return KnownBits::of(term.value());
        const uint64_t key = key_of(facts.scope(), term);
        if (const auto found = known_bits.find(key); found != known_bits.end())
            return found->second;
        KnownBits result =
            meet(KnownBits::of(facts.interval(term)), KnownBits::of(facts.congruence(term)));
        if (sized_ints.has(term.elem()) && term.height() <= tallest_analysed)
            result = meet(result, derived_bits(term));
        for_each_learned(term, [&](const Learned& each) { result = meet(result, each.bits); });
        return known_bits[key] = result;
    }

    FloatRange float_range(Term term) {
        if (term.is(Op::Const)) return FloatRange::of(term.value());
        if (term.height() > tallest_analysed) return {};
        const uint64_t key = key_of(facts.scope(), term);
        if (const auto found = float_ranges.find(key); found != float_ranges.end())
            return found->second;
        FloatRange result =
            term.is(Op::Cast) && !floats.has(term.operand().elem())
                ? FloatRange::of(facts.interval(term.operand()), term.elem())
                : range_from_operands(term, [this](Term operand) { return float_range(operand); });
        for_each_learned(term, [&](const Learned& each) {
            if (const FloatRange met = meet(result, each.float_range); met.low <= met.high)
                result = met;
        });
        return float_ranges[key] = result;
    }

    // From `low <= high`, which holds of no NaN.
    void learn_float_order(Term low, Term high) {
        FloatRange below{.high = float_range(high).high, .may_be_nan = false};
        FloatRange above{.low = float_range(low).low, .may_be_nan = false};
        learned.push_back({.entry = entries.size(), .term = low, .float_range = below});
        learned.push_back({.entry = entries.size(), .term = high, .float_range = above});
    }

    // From `term == value`.
    void learn_equal(Term term, Term value) {
        const size_t entry = entries.size();
        const Congruence congruence = facts.congruence(value);
        const KnownBits same = sized_ints.has(term.elem()) ? bits(value) : KnownBits();
        learned.push_back({entry, term, {}, congruence, same});
        if (term.arity() != 2 || !term.right().is(Op::Const)) return;
        const int64_t constant = term.right().payload();
        if (term.is(Op::Mod) && constant > 0)
            learned.push_back({entry, term.left(), {}, congruence.modulo(constant)});
        if (term.is(Op::BitAnd)) {
            const KnownBits masked{same.zeros & constant, same.ones & constant};
            learned.push_back({entry, term.left(), {}, masked.congruence(), masked});
        }
    }

    // From `term != value`, where that is an end of its range.
    void learn_unequal(Term term, Term value) {
        if (!value.is(Op::Const)) return;
        Interval range = facts.interval(term);
        if (range.low == value.value().integer()) range.low++;
        if (range.high == value.value().integer()) range.high--;
        learned.push_back({entries.size(), term, range});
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
    state_->known_bits.clear();
    state_->float_ranges.clear();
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
        state_->learn_equal(condition.left(), condition.right());
        state_->learn_equal(condition.right(), condition.left());
    }
    if (compares && condition.is(Op::Ne))
        state_->learn_unequal(condition.left(), condition.right());
    if (is_comparison(condition.op()) && !condition.is(Op::Ne) &&
        floats.has(condition.left().elem())) {
        state_->learn_float_order(condition.left(), condition.right());
        if (condition.is(Op::Eq)) state_->learn_float_order(condition.right(), condition.left());
    }
    if (condition.is(Op::Var)) learned.push_back({entry, condition, Interval::point(1), {}});
    if (condition.is(Op::Not))
        learned.push_back({entry, condition.operand(), Interval::point(0), {}});
    push(condition, condition);
    if (compares) assume_factors_nonzero(condition, *this);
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
        if (!uses(range.end, first) && interval(first).low >= 0)
            assume_factors_of_positive(range.end, *this);
    }
    if ((parent == Op::Allocate || parent == Op::Realize) &&
        find_attribute(earlier.back(), Attribute::Alias))
        assume(arrays_may_alias(first.context()));
    // The variables of a `Produce` get no facts: its body must work for any region that they name.
    if (parent == Op::Let && (integers | only_bool).has(first.elem()))
        relate(Op::Eq, first, earlier.back(), earlier.back());
}

bool Facts::known(Op comparison, Term a, Term b) {
    if (const auto offsets = constant_offsets(a, b))
        return apply(comparison, offsets->first, offsets->second)->bits != 0;
    if (depth_ == 0 && !commutes(comparison)) {
        // Few samples reach the ends of a remainder's range, and few proofs narrow it.
        const int gap = comparison == Op::Lt ? 1 : 0;
        if (is_remainder_by_constant(a) && b.is(Op::Const))
            return ends_of_remainder(a, *this).high + gap <= b.payload();
        if (is_remainder_by_constant(b) && a.is(Op::Const))
            return ends_of_remainder(b, *this).low - gap >= a.payload();
    }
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
    if (comparison == Op::Eq && a.is(Op::Mod) && b.is_constant(0) && divides(a.right(), a.left()))
        return true;
    Asked& last = state_->asked[(a.id() * 31 + b.id()) % state_->asked.size()];
    if (last.a != a || last.b != b || last.comparison != comparison || last.scope != scope_) {
        const Terms facts = state_->facts_about(a.variable_bits() | b.variable_bits());
        const bool holds = state_->refuter.proves(comparison, a, b, facts) ||
                           (!facts.empty() && holds_at_every_point(comparison, a, b, *this));
        last = {a, b, scope_, comparison, holds};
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
        if (!floats.has(term.operand().elem())) return interval(term.operand());
        return term.elem() == Elem::Bool
                   ? Interval()
                   : state_->float_range(term.operand()).truncated(term.elem());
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
    if (is_comparison(term.op()) && floats.has(term.left().elem())) {
        const std::optional<bool> answer =
            compare(term.op(), state_->float_range(term.left()), state_->float_range(term.right()));
        return answer ? Interval::point(*answer ? 1 : 0) : Interval();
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
    // Facts that contradict each other mark code that never runs, where any range will do.
    const auto narrow = [&](Interval other) {
        if (const Interval met = meet(result, other); met.low <= met.high) result = met;
    };
    if (is_bitwise(term) && term.height() <= tallest_analysed)
        narrow(state_->derived_bits(term).range(term.elem()));
    state_->for_each_learned(term, [&](const Learned& each) { narrow(each.interval); });
    return state_->intervals[key] = result;
}

Congruence Facts::derive_congruence(Term term) {
    switch (term.op()) {
    case Op::Broadcast: return congruence(Broadcast::of(term).value);
    case Op::Cast:
        return integers.has(term.operand().elem()) && term.elem() != Elem::Bool
                   ? congruence(term.operand())
                   : Congruence();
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
    default: return is_bitwise(term) ? state_->derived_bits(term).congruence() : Congruence();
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
    if (term.elem() != Elem::Index && result.modulus != 1 && may_wrap(term, *this))
        result = result.modulo(int64_t{1} << std::min(bit_width(term.elem()), 32));
    state_->for_each_learned(term, [&](const Learned& each) {
        const int64_t modulus = each.congruence.modulus;
        if (result.modulus != 0 && (modulus == 0 || modulus > result.modulus))
            result = each.congruence;
    });
    return state_->congruences[key] = result;
}

}  // namespace pleat
