// The Refuter's search.
#include "core/analysis/refuter.h"

#include "core/analysis/facts.h"
#include "core/analysis/samples.h"

namespace pleat {
namespace {

// Terms read plus inequalities stated, for one claim. Row numbers must fit in 16 bits.
constexpr int effort_limit = 3000;

bool is_choice(Term atom) { return atom.is(Op::Min) || atom.is(Op::Max) || atom.is(Op::Select) || atom.is(Op::Abs); }

// In a long list most operands are neither bounded nor about the claim's other variables.
bool is_unrelated(Term operand, uint64_t variables) {
    constexpr OpMask bounding = bit(Op::Min) | bit(Op::Max) | bit(Op::Mod) | bit(Op::Cast) | bit(Op::Select) | bit(Op::Abs);
    return operand.elem() == Elem::Index && operand.contains(Op::Var) && !operand.contains(bounding) && (operand.variable_bits() & variables) == 0;
}

}  // namespace

bool Refuter::proves(Term claim, Terms facts) { return refutes(literal(claim, false), facts); }

bool Refuter::proves(Op comparison, Term a, Term b, Terms facts) { return refutes({comparison, false, a, b}, facts); }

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
        return std::all_of(a.operands().begin(), a.operands().end(),
                           [&, holds = holds](Term operand) { return refuted({literal(operand, holds)}); });
    }
    if (op == Op::Select) {
        return refuted({literal(a[0], true), literal(a[1], holds)}) && refuted({literal(a[0], false), literal(a[2], holds)});
    }
    if (a.elem() == Elem::Bool) {
        const bool same = holds == (op == Op::Eq);
        return refuted({literal(a, true), literal(b, same)}) && refuted({literal(a, false), literal(b, !same)});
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
        const ColumnSet live = live_columns(system);
        if (live == 0) return false;
        const ColumnSet closed = live & ~system.opened & ~plain_columns_;
        if (closed == 0) {
            eliminate(system, cheapest(system, live));
            continue;
        }
        const int column = tallest(closed);
        const Demand demand = demand_on(system, column);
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
    if (atom.is(Op::Select)) {
        return refuted_as(atom[1], literal(atom[0], true)) && refuted_as(atom[2], literal(atom[0], false));
    }
    if (atom.is(Op::Abs)) {
        const Term zero = like(atom, 0);
        return refuted_as(atom[0], Literal{Op::Le, true, zero, atom[0]}) &&
               refuted_as(-atom[0], Literal{Op::Lt, true, atom[0], zero});
    }
    // A `min` is at most each of its operands, and at least one of them.
    const bool is_min = atom.is(Op::Min);
    if (is_min ? demand.large : demand.small) {
        const uint64_t others = atom.arity() > 3 ? variables_beside(system, column) : ~uint64_t{0};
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
        if (atom.is(Op::Div) && atom[1].is(Op::Const) && atom[1].payload() > 0) return open_quotient(system, column, demand);
        if (atom.is(Op::Div) || atom.is(Op::Mod) || atom.is(Op::Mul)) open_nonlinear(system, column);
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
    const int64_t divisor = atom[1].payload();
    const Congruence remainders = ranges_.congruence(atom[0]).modulo(divisor);
    Inequality remainder;
    linearise(atom[0], 1, remainder);
    remainder.add(column, -divisor);
    if (demand.small) {
        Inequality row;
        row.add(remainder, -1);
        row.add_constant(Wide{divisor} - remainders.modulus + remainders.residue);
        state(system, row);
    }
    if (demand.large) {
        remainder.add_constant(-remainders.residue);
        state(system, remainder);
    }
}

// The linear facts that follow from the ranges of the operands.
void Refuter::open_nonlinear(System& system, int column) {
    const Term atom = atoms_[column];
    const Interval a = ranges_.interval(atom[0]);
    const Interval b = ranges_.interval(atom[1]);
    if (!atom.is(Op::Mul)) {
        if (a.low >= 0 && b.low >= 0) bound(system, column, -1, atom[0]);
        if (atom.is(Op::Mod) && b.low > 0) state_order(system, atom, atom[1], 1);
        return;
    }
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
            linearise(atom[0], static_cast<int64_t>(-sign * q), row);
            linearise(atom[1], static_cast<int64_t>(-sign * p), row);
            row.add_constant(sign * p * q);
            state(system, row);
        }
    }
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
            Inequality row;
            row.add(rows_[low], -rows_[high][column]);
            row.add(rows_[high], rows_[low][column]);
            state(system, row);
        }
    }
}

ColumnSet Refuter::live_columns(const System& system) const {
    ColumnSet live = 0;
    for (const uint16_t row : system.rows) live |= rows_[row].columns();
    return live;
}

uint64_t Refuter::variables_beside(const System& system, int column) const {
    uint64_t variables = 0;
    for_each_column(live_columns(system) & ~(1U << column), [&](int other) { variables |= atoms_[other].variable_bits(); });
    return variables;
}

Refuter::Demand Refuter::demand_on(const System& system, int column) const {
    Demand demand;
    for (const uint16_t row : system.rows) {
        demand.large |= rows_[row][column] > 0;
        demand.small |= rows_[row][column] < 0;
    }
    return demand;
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
    int best = 0;
    int least = INT32_MAX;
    for (; columns != 0; columns &= columns - 1) {
        const int column = std::countr_zero(columns);
        std::array<int, 2> counts{};
        std::array<bool, 2> scaled{};
        for (const uint16_t row : system.rows) {
            const int64_t coefficient = rows_[row][column];
            if (coefficient == 0) continue;
            counts[coefficient > 0 ? 1 : 0]++;
            scaled[coefficient > 0 ? 1 : 0] |= std::abs(coefficient) > 1;
        }
        const int cost = scaled[0] && scaled[1] ? 10000 - atoms_[column].height() : counts[0] * counts[1];
        if (cost == 0) return column;
        if (cost < least) best = column;
        least = std::min(least, cost);
    }
    return best;
}

}  // namespace pleat
