// The Refuter's search.
#include "core/reason/refuter.h"

#include "core/reason/facts.h"
#include "core/reason/samples.h"
#include "core/support/budget.h"
#include "core/term/canonical.h"

namespace pleat {
namespace {

// Terms read plus inequalities stated, for one claim. Row numbers must fit in 16 bits.
constexpr int effort_limit = 3000;

bool is_choice(Term atom) {
    return atom.is(Op::Min) || atom.is(Op::Max) || atom.is(Op::Select) || atom.is(Op::Abs);
}

// In a long list most operands are neither bounded nor about the claim's other variables.
bool is_unrelated(Term operand, uint64_t variables) {
    constexpr OpMask bounding =
        bit(Op::Min) | bit(Op::Max) | bit(Op::Mod) | bit(Op::Cast) | bit(Op::Select) | bit(Op::Abs);
    return operand.elem() == Elem::Index && operand.contains(Op::Var) &&
           !operand.contains(bounding) && (operand.variable_bits() & variables) == 0;
}

}  // namespace

bool Refuter::proves(Term claim, Terms facts) {
    return refutes_within(claim.context().budget(), literal(claim, false), facts);
}

bool Refuter::proves(Op comparison, Term a, Term b, Terms facts) {
    return refutes_within(a.context().budget(), {comparison, false, a, b}, facts);
}

bool Refuter::refutes_within(Budget& budget, Literal negated_claim, Terms facts) {
    if (!budget.allows_proofs()) return false;
    const bool is_refuted = refutes(negated_claim, facts);
    budget.spend(effort_limit - effort_);
    return is_refuted;
}

bool Refuter::refutes(Literal negated_claim, Terms facts) {
    atoms_.clear();
    plain_columns_ = 0;
    rows_.clear();
    effort_ = effort_limit;
    System system;
    state(system, negated_claim);
    const size_t own_choices = system.choices.size();
    for (const Term fact : facts) state(system, literal(fact, true));
    // Facts that are choices seldom matter, and each doubles the work.
    if (system.choices.size() > own_choices) {
        System without = system;
        without.choices.resize(own_choices);
        if (refute(without)) return true;
    }
    return refute(system);
}

bool Refuter::refute_cases(const System& system, Literal choice) {
    const auto [op, holds, a, b] = choice;
    const auto refuted = [&](std::initializer_list<Literal> facts) {
        System branch = system;
        for (const Literal fact : facts) state(branch, fact);
        return refute(branch);
    };
    if (op == Op::And || op == Op::Or) {
        return std::all_of(
            a.operands().begin(), a.operands().end(),
            [&, holds = holds](Term operand) { return refuted({literal(operand, holds)}); });
    }
    if (op == Op::Select) {
        const Select choice = Select::of(a);
        return refuted({literal(choice.condition, true), literal(choice.then, holds)}) &&
               refuted({literal(choice.condition, false), literal(choice.otherwise, holds)});
    }
    if (a.elem() == Elem::Bool) {
        const bool same = holds == (op == Op::Eq);
        return refuted({literal(a, true), literal(b, same)}) &&
               refuted({literal(a, false), literal(b, !same)});
    }
    return refuted({{Op::Lt, true, a, b}}) && refuted({{Op::Lt, true, b, a}});
}

bool Refuter::refute(System& system) {
    while (!system.is_contradictory && effort_ > 0) {
        if (!system.choices.empty()) {
            const Literal choice = system.choices.front();
            system.choices.erase(system.choices.begin());
            return refute_cases(system, choice);
        }
        const Signs signs = signs_in(system);
        const ColumnSet live = signs.positive | signs.negative;
        if (live == 0) return false;
        const ColumnSet closed = live & ~system.opened & ~plain_columns_;
        if (drop_unopposed(system, signs, closed)) continue;
        if (closed == 0) {
            eliminate(system, cheapest(system, live));
            continue;
        }
        const int column = tallest(closed);
        const Demand demand{(signs.positive >> column & 1) != 0,
                            (signs.negative >> column & 1) != 0};
        if (is_choice(atoms_[column]) && atoms_[column].height() <= tallest_analysed) {
            return refute_choice(system, column, demand);
        }
        open(system, column, demand);
    }
    return system.is_contradictory;
}

// States `atom <= limit` for a negative sign, and `atom >= limit` for a positive one.
void Refuter::bound(System& system, int column, int sign, Term limit) {
    Inequality row;
    row.add(column, sign);
    linearise(limit, -sign, row);
    state(system, row);
}

bool Refuter::refute_choice(System& system, int column, Demand demand) {
    const Term atom = atoms_[column];
    const auto refuted_as = [&](Term value, std::optional<Literal> condition) {
        System branch = system;
        if (demand.large) bound(branch, column, -1, value);
        if (demand.small) bound(branch, column, 1, value);
        eliminate(branch, column);
        if (condition) state(branch, *condition);
        return refute(branch);
    };
    if (const auto choice = Select::match(atom)) {
        return refuted_as(choice->then, literal(choice->condition, true)) &&
               refuted_as(choice->otherwise, literal(choice->condition, false));
    }
    if (atom.is(Op::Abs)) {
        const Term zero = like(atom, 0);
        return refuted_as(atom.operand(), Literal{Op::Le, true, zero, atom.operand()}) &&
               refuted_as(-atom.operand(), Literal{Op::Lt, true, atom.operand(), zero});
    }
    // A `min` is at most each of its operands, and at least one of them.
    const bool is_min = atom.is(Op::Min);
    if (is_min ? demand.large : demand.small) {
        const Signs signs = signs_in(system);
        const uint64_t others =
            atom.arity() > 3 ? variables_of((signs.positive | signs.negative) & ~(1U << column))
                             : ~uint64_t{0};
        for (const Term operand : atom.operands()) {
            if (!is_unrelated(operand, others)) bound(system, column, is_min ? -1 : 1, operand);
        }
    }
    if (is_min ? demand.small : demand.large) {
        return std::all_of(atom.operands().begin(), atom.operands().end(),
                           [&](Term operand) { return refuted_as(operand, std::nullopt); });
    }
    eliminate(system, column);
    return refute(system);
}

void Refuter::open(System& system, int column, Demand demand) {
    const Term atom = atoms_[column];
    system.opened |= 1U << column;
    if (atom.height() <= tallest_analysed) {
        if (atom.is(Op::Div) && has_positive_divisor(atom))
            return open_quotient(system, column, demand);
        if (atom.is(Op::TDiv) && has_positive_divisor(atom)) open_truncated_quotient(system, atom);
        if (atom.is(Op::Div) || atom.is(Op::Mod) || atom.is(Op::Mul))
            open_nonlinear(system, column);
    }
    const Interval range = ranges_.interval(atom);
    for (const int sign : {-1, 1}) {
        Inequality row;
        row.add(column, sign);
        row.add_constant(sign > 0 ? -range.low : range.high);
        state(system, row);
    }
}

// `a - divisor * quotient` is the remainder, whose range a congruence of `a` may narrow.
void Refuter::open_quotient(System& system, int column, Demand demand) {
    const Term atom = atoms_[column];
    const int64_t divisor = atom.right().payload();
    const Congruence remainders = ranges_.congruence(atom.left()).modulo(divisor);
    Inequality remainder;
    linearise(atom.left(), 1, remainder);
    remainder.add(column, -divisor);
    if (demand.small) {
        Inequality row(remainder, -1, remainder, 0);
        row.add_constant(Wide{divisor} - remainders.modulus + remainders.residue);
        state(system, row);
    }
    if (demand.large) {
        remainder.add_constant(-remainders.residue);
        state(system, remainder);
    }
}

// The remainder is smaller than the divisor, and has the sign of the dividend.
void Refuter::open_truncated_quotient(System& system, Term quotient) {
    const Term dividend = quotient.left();
    const Term remainder = make(Op::TRem, quotient.operands());
    state_order(system, remainder, quotient.right(), 1);
    if (!unsigned_ints.has(quotient.elem()))
        state_order(system, like(quotient, -quotient.right().payload()), remainder, 1);
    state(system, literal(select(0 <= dividend, 0 <= remainder, remainder <= 0), true));
}

// The linear facts that follow from the ranges of the operands.
void Refuter::open_nonlinear(System& system, int column) {
    const Term atom = atoms_[column];
    const Interval a = ranges_.interval(atom.left());
    const Interval b = ranges_.interval(atom.right());
    if (!atom.is(Op::Mul)) {
        if (a.low >= 0 && b.low >= 0) bound(system, column, -1, atom.left());
        if (atom.is(Op::Mod) && b.low > 0) state_order(system, atom, atom.right(), 1);
        if (atom.is(Op::Div)) bound_rounding(system, atom);
        return;
    }
    for (const Term factor : atom.operands()) {
        if (factor.is(Op::Div) && std::ranges::count(atom.operands(), factor.right()) > 0)
            bound_rounding(system, factor);
    }
    if (atom.elem() == Elem::Index) relate_products(system, atom);
    if (!ranges_.unwrapped_interval(atom).within(Interval::of(atom.elem()))) return;
    // At each corner (p, q) of the ranges, the sign of `(a - p) * (b - q)` is known.
    constexpr Wide largest = Wide{1} << 31;
    for (const int a_sign : {1, -1}) {
        for (const int b_sign : {1, -1}) {
            const Wide p = a_sign > 0 ? a.low : a.high;
            const Wide q = b_sign > 0 ? b.low : b.high;
            if (!hull(Interval::point(p), Interval::point(q)).within({-largest, largest})) continue;
            const int sign = a_sign * b_sign;
            Inequality row;
            row.add(column, sign);
            linearise(atom.left(), static_cast<int64_t>(-sign * q), row);
            linearise(atom.right(), static_cast<int64_t>(-sign * p), row);
            row.add_constant(sign * p * q);
            state(system, row);
        }
    }
}

// `a / b * b` is at most `a`, and less than `b` below it.
void Refuter::bound_rounding(System& system, Term quotient) {
    const Term divisor = quotient.right();
    if (quotient.elem() != Elem::Index || ranges_.interval(divisor).low <= 0) return;
    const Term rounded = Canonicaliser(quotient.context())
                             .build({Op::Mul, quotient.type()}, std::array{quotient, divisor});
    if (!rounded) return;
    state_order(system, rounded, quotient.left(), 0);
    state_order(system, quotient.left(), rounded + divisor, 1);
}

// Two multiples of one natural number are in the order of their other factors.
void Refuter::relate_products(System& system, Term product) {
    const auto cofactor = [](Term whole, Term factor) {
        if (whole.left() == factor) return whole.right();
        return whole.right() == factor ? whole.left() : Term();
    };
    system.in_products |= product.variable_bits();
    for_each_column(system.opened, [&](int column) {
        const Term other = atoms_[column];
        if (other == product || !other.is(Op::Mul)) return;
        for (const Term factor : product.operands()) {
            const Term u = cofactor(product, factor);
            const Term v = cofactor(other, factor);
            if (!v) continue;
            const Term order = select(u < v, product + factor <= other,
                                      select(v < u, other + factor <= product, eq(product, other)));
            return state(
                system,
                literal(ranges_.interval(factor).low >= 0 ? order : either(factor < 0, order),
                        true));
        }
    });
}

void Refuter::eliminate(System& system, int column) {
    decltype(system.rows) lower;
    decltype(system.rows) upper;
    size_t kept = 0;
    for (const uint16_t row : system.rows) {
        const int64_t coefficient = rows_[row][column];
        if (coefficient == 0) {
            system.rows[kept++] = row;
        } else {
            (coefficient > 0 ? lower : upper).push_back(row);
        }
    }
    system.rows.resize(kept);
    for (const uint16_t low : lower) {
        for (const uint16_t high : upper) {
            if (system.is_contradictory || effort_ <= 0) return;
            Inequality row(rows_[low], -rows_[high][column], rows_[high], rows_[low][column]);
            if (row.is_void())
                row = Inequality::tightened_sum(rows_[low], -rows_[high][column], rows_[high],
                                                rows_[low][column]);
            state(system, row);
        }
    }
}

Refuter::Signs Refuter::signs_in(const System& system) const {
    Signs signs;
    for (const uint16_t row : system.rows) {
        signs.positive |= rows_[row].positive();
        signs.negative |= rows_[row].negative();
    }
    return signs;
}

uint64_t Refuter::variables_of(ColumnSet columns) const {
    uint64_t variables = 0;
    for_each_column(columns, [&](int column) { variables |= atoms_[column].variable_bits(); });
    return variables;
}

// An unknown that nothing pulls the other way satisfies all of its rows, by being large enough.
bool Refuter::drop_unopposed(System& system, Signs signs, ColumnSet closed) const {
    const uint64_t may_gain_rows = closed == 0 ? 0 : variables_of(closed) | system.in_products;
    ColumnSet unopposed = 0;
    for_each_column((signs.positive ^ signs.negative) & ~closed, [&](int column) {
        unopposed |= static_cast<ColumnSet>((atoms_[column].variable_bits() & may_gain_rows) == 0 &&
                                            (closed == 0 || atoms_[column].is(Op::Var)))
                     << column;
    });
    const auto is_satisfied = [&](uint16_t row) { return (rows_[row].columns() & unopposed) != 0; };
    if (unopposed != 0)
        system.rows.erase(std::remove_if(system.rows.begin(), system.rows.end(), is_satisfied),
                          system.rows.end());
    return unopposed != 0;
}

int Refuter::tallest(ColumnSet columns) const {
    int best = std::countr_zero(columns);
    for_each_column(columns, [&](int column) {
        if (atoms_[column].height() > atoms_[best].height()) best = column;
    });
    return best;
}

// Prefers an elimination that is exact over the integers and adds few rows. Failing that it takes a
// quotient before its dividend, whose rows can then still be tightened.
int Refuter::cheapest(const System& system, ColumnSet columns) const {
    std::array<std::array<uint8_t, max_columns>, 2> counts{};
    std::array<ColumnSet, 2> scaled{};
    for (const uint16_t number : system.rows) {
        const Inequality& row = rows_[number];
        for_each_column(row.columns(),
                        [&](int column) { counts[row.positive() >> column & 1][column]++; });
        scaled[0] |= row.scaled() & row.negative();
        scaled[1] |= row.scaled() & row.positive();
    }
    const auto cost = [&](int column) {
        return ((scaled[0] & scaled[1]) >> column & 1) != 0 ? 100'000 - atoms_[column].height()
                                                            : counts[0][column] * counts[1][column];
    };
    int best = std::countr_zero(columns);
    for_each_column(columns, [&](int column) { best = cost(column) < cost(best) ? column : best; });
    return best;
}

}  // namespace pleat
