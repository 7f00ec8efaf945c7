// What the steps of a plan do. Generated matchers and the rule interpreter both call these, and
// this is the only header that generated code includes.
#pragma once

#include <utility>

#include "core/rewrite/runs.h"
#include "core/term/canonical.h"

namespace pleat {

class Oracle;
class Ruleset;

// The operands of a sum, `min`, `max`, `&&`, `||` or block that a match has not yet taken.
class OperandList {
public:
    // Rules are not tried on a longer list: searching it would be quadratic.
    static constexpr size_t longest = 64;

    OperandList() = default;
    OperandList(Op op, Term whole) : whole_(whole), op_(op) {
        const size_t count = all().size();
        left_ = count > longest || count == 0 ? 0 : ~uint64_t{0} >> (longest - count);
    }

    bool has_at_least(size_t count) const {
        return all().size() >= count && all().size() <= longest;
    }
    bool is_empty() const { return left_ == 0; }
    Term operator[](int position) const { return all()[position]; }

    // Positions, in order. Past the last they give `longest`.
    int first() const { return std::countr_zero(left_); }
    int after(int position) const { return std::countr_zero(left_ & (~uint64_t{1} << position)); }
    static bool is_position(int position) { return position < static_cast<int>(longest); }

    OperandList without(int position) const {
        OperandList rest = *this;
        rest.left_ &= ~(uint64_t{1} << position);
        return rest;
    }

    // Each removes something, and says whether it was there.
    bool take_constant(Scalar& value);
    bool take(Term part, Scalar coefficient);

    // The operands from `position` on, `count` of them, as one step through a block takes them.
    static OperandList around(Term block, size_t position, size_t count);

private:
    friend class Match;
    Terms all() const { return list_operands(op_, whole_); }

    Term whole_;
    Op op_ = Op::Add;
    uint64_t left_ = 0;
    uint32_t run_begin_ = 0;
    uint32_t run_end_ = 0;
};

inline Scalar coefficient_in(Term summand) {
    return is_scaled(summand) ? summand.right().value() : Scalar{summand.elem(), 1};
}
inline Term atom_in(Term summand) {
    return is_scaled(summand) ? summand.left() : summand;
}

// Whether a term, read as a list of `op`, has at least `count` atoms with the wanted operator.
inline bool mentions(Op op, Term term, Op wanted, int count) {
    if (!term.contains(wanted)) return false;
    for (const Term each : list_operands(op, term))
        count -= (op == Op::Add ? atom_in(each) : each).op() == wanted ? 1 : 0;
    return count <= 0;
}

inline bool covers(Term whole, Term part) {
    return (part.variable_bits() & ~whole.variable_bits()) == 0;
}

// What a variable of a rule's pattern matched.
struct Binding {
    std::string_view name;
    Term value;
};

// Whether a rule may make this change.
using MatchFilter = std::function<bool(Term before, Term after)>;

// One attempt to rewrite one term. Outside lists, a matcher reaches the IR only through this class.
class Match {
public:
    Match(Context& context, const Ruleset& ruleset, Oracle& oracle);

    void start(Term subject) {
        subject_ = subject;
        lanes_ = subject.type().is_vector() ? subject.type().lanes : 1;
    }
    Term result() const { return result_; }
    std::string_view rule() const { return rule_; }

    // Where operands are collected, `x * 3` is a sum and no product.
    Op shape(Term term) const {
        return collect_ == Collect::Yes && is_scaled(term) ? Op::Add : term.op();
    }
    bool is(Term term, Op op) const { return shape(term) == op; }
    static bool is_named(Term term, std::string_view name) { return term.name() == name; }
    static size_t arity(Term term) { return term.arity(); }
    static Term operand(Term term, size_t position) { return term[position]; }
    static Elem type(Term term) { return term.elem(); }
    static bool is_constant(Term term) { return term.is(Op::Const); }
    static Scalar value(Term constant) { return constant.value(); }
    static bool is_scalar(Term term) { return !term.type().is_vector() && !term.is(Op::Undef); }
    bool has_lanes(Term term, bool is_first) {
        if (is_first) lanes_ = term.type().lanes;
        return term.type().is_vector() && term.type().lanes == lanes_;
    }

    // Constants. An overflow is remembered, and fails the next `holds`, `equals` or `replace`.
    Scalar compute(Op op, Elem result, std::initializer_list<Scalar> operands) {
        const Scalar a = *operands.begin();
        const Scalar b = *std::rbegin(operands);
        // Guards mostly compare an `index`, or ask whether one divides another.
        if (a.elem == Elem::Index) {
            if (op == Op::Lt) return Scalar::truth(a.bits < b.bits);
            if (op == Op::Eq) return Scalar::truth(a.bits == b.bits);
            if (op == Op::Mod && b.bits > 0) return {result, floor_mod(a.bits, b.bits)};
        }
        return compute(op, result, std::span(operands.begin(), operands.size()));
    }
    Scalar compute(Op op, Elem result, std::span<const Scalar> operands);
    Scalar compute(std::string_view declared, Elem result, std::span<const Scalar> operands);
    bool holds(bool condition) { return !std::exchange(overflowed_, false) && condition; }

    // Terms, in canonical form. `is_wide` gives one the lanes of the subject.
    Term constant(Scalar value, bool is_wide) {
        return context_.constant(value, is_wide ? lanes_ : 1);
    }
    Term build(Op op, Elem elem, bool is_wide, Terms operands, std::string_view declared = {});
    Term build(Op op, Elem elem, bool is_wide, std::initializer_list<Term> operands,
               std::string_view declared = {}) {
        return build(op, elem, is_wide, Terms(operands.begin(), operands.size()), declared);
    }
    // What the C++ of a constructor gives. If it declines, the rule fails as on an overflow.
    Term construct(std::string_view name, Elem elem, Terms arguments);
    Scalar construct(std::string_view name, Elem elem, std::span<const Scalar> arguments);
    // Null if nothing is left of a list that is not a sum.
    Term rest(const OperandList& list);

    bool known(Term claim);
    bool known(Op comparison, Term a, Term b);
    bool proved(Term claim);
    bool guard(std::string_view name, Terms arguments);
    static bool uses(Term term, Term variable);
    static bool pure(Term term);
    bool disjoint(Term first, Term second);

    // Whether the rule fires: nothing overflowed, the subject changes, and the filter agrees.
    bool replace(std::string_view rule, Term replacement, const OperandList* left_over = nullptr);
    void filter(MatchFilter filter) { filter_ = std::move(filter); }

    // A rule that has fired reports its bindings, if they are wanted.
    void watch(bool is_watched) { is_watched_ = is_watched; }
    bool is_watched() const { return is_watched_; }
    void report(std::string_view name, Term value);
    void report(std::string_view name, Scalar value);
    std::vector<Binding> take_bindings() { return std::exchange(bindings_, {}); }

private:
    Term build_attribute(std::string_view name, Terms arguments);
    Term build_array(Op op, Elem elem, Terms operands, std::string_view name);

    Context& context_;
    const Ruleset& ruleset_;
    Oracle& oracle_;
    Canonicaliser canonical_;
    Collect collect_;
    Term subject_;
    int lanes_ = 1;
    bool overflowed_ = false;
    bool is_watched_ = false;
    Term result_;
    std::string_view rule_;
    MatchFilter filter_;
    std::vector<Binding> bindings_;
    std::vector<Term> operands_;
};

// Tries some rules, in order, on a term whose shape is `root`.
struct Matcher {
    Op root;
    bool (*run)(Match& match, Term subject);
};

// What `pleat-rules generate` makes of a ruleset: the matchers of each of its files.
struct CompiledRuleset {
    std::string_view name;
    bool is_top_down;
    Collect collect;
    std::string_view operators;
    std::span<const std::span<const Matcher>> shards;
};

// What it makes of a user's files, which `Rules` takes.
struct CompiledRules {
    std::vector<const CompiledRuleset*> rulesets;
    std::string operators;
    std::vector<std::string> guards;
    std::vector<std::string> constructors = {};
};

}  // namespace pleat
