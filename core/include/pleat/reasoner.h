// Pleat's simplifier and oracle, for use in another compiler. Link with pleat::core.
//
// The headers in this folder and the runtime's are the whole public interface. Mistakes, such as a
// type clash or text that does not parse, raise std::runtime_error. Nothing here prints or exits.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

struct Node;
class Rules;

// An immutable term, valid while its Reasoner lives. Copying one is free. It can be the key of a
// `std::map` or `std::unordered_map`.
class Expr {
public:
    // clang-format off
    enum class Op {
        Constant, Variable, Read, Load, Cast, Select, Ramp, Broadcast, Tuple, Part,
        Add, Sub, Mul, Div, Mod, Neg, Min, Max, Abs,
        Eq, Ne, Lt, Le, And, Or, Not,
        BitAnd, BitOr, BitXor, BitNot, Shl, Shr,
        Call,  // Anything else, such as `sqrt` or one of your `op`s. `op()` names it.
    };
    enum class Element {
        Bool, Index, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Tuple,
        None,  // What has no value, such as a statement that a rule matched.
    };
    // clang-format on
    struct Type {
        Element element = Element::Index;
        int lanes = 1;

        // In memory. Zero for a tuple, whose parts are stored apart.
        int bytes() const;
        bool operator==(const Type&) const = default;
    };

    // Text that `Reasoner::parse` reads back.
    std::string str() const;
    // Whether the two are the same term. `==` builds a comparison.
    bool same_as(Expr other) const { return node_ == other.node_; }

    // Such as "index" or "u8x16".
    std::string type() const;
    // The operator as it is written, such as "+", "min" or the name of one of your `op`s; or else
    // "constant", "variable", "cast", or "read" for an element of an array.
    std::string_view op() const;
    // Those two, typed.
    Type value_type() const;
    Op opcode() const;
    // A simplified sum, `min`, `max`, `&&` or `||` may have more than two. A read has coordinates.
    std::vector<Expr> operands() const;
    // Of a variable, or of the array that is read. Otherwise empty.
    std::string_view name() const;
    // Of an integer or `bool` constant whose value fits.
    std::optional<int64_t> value() const;
    // Of any constant, exactly: floats and the largest `u64` too.
    std::optional<long double> number() const;

    // For containers. The order is that in which a Reasoner first made the terms.
    size_t hash() const;
    bool precedes(Expr other) const;

private:
    friend struct Access;
    explicit Expr(const Node* node) : node_(node) {}
    const Node* node_;
};

// A constant of the type of `model`. For an integer the value must be exact.
Expr constant_like(Expr model, long double value);

// A number that an `int64_t` may not hold.
template <typename T>
concept WideNumber = std::floating_point<T> ||(std::unsigned_integral<T> && sizeof(T) == 8);

// A number takes the type of the other operand. Integer `/` and `%` are Euclidean.
#define PLEAT_DECLARE(function)                  \
    Expr function(Expr a, Expr b);               \
    Expr function(Expr a, int64_t b);            \
    Expr function(int64_t a, Expr b);            \
    Expr function(Expr a, WideNumber auto b) {   \
        return function(a, constant_like(a, b)); \
    }                                            \
    Expr function(WideNumber auto a, Expr b) {   \
        return function(constant_like(b, a), b); \
    }
PLEAT_DECLARE(operator+)
PLEAT_DECLARE(operator-)
PLEAT_DECLARE(operator*)
PLEAT_DECLARE(operator/)
PLEAT_DECLARE(operator%)
PLEAT_DECLARE(operator==)
PLEAT_DECLARE(operator!=)
PLEAT_DECLARE(operator<)
PLEAT_DECLARE(operator<=)
PLEAT_DECLARE(operator>)
PLEAT_DECLARE(operator>=)
PLEAT_DECLARE(operator&)
PLEAT_DECLARE(operator|)
PLEAT_DECLARE(operator^)
PLEAT_DECLARE(operator<<)
PLEAT_DECLARE(operator>>)
PLEAT_DECLARE(min)
PLEAT_DECLARE(max)
#undef PLEAT_DECLARE

Expr operator-(Expr a);
Expr operator!(Expr a);
Expr operator~(Expr a);
Expr operator&&(Expr a, Expr b);
Expr operator||(Expr a, Expr b);
Expr select(Expr condition, Expr a, Expr b);
// Any operator or function of the language by name: "+", "sqrt", a cast such as "u8", or one of
// your `op`s.
Expr call(std::string_view function, const std::vector<Expr>& arguments);
Expr substitute(Expr expression, Expr variable, Expr value);

// Owns terms, and the facts about them. One thread may use it at a time; two share nothing.
// Answers are cached, and the same questions always get the same answers.
class Reasoner {
public:
    enum class Truth { Yes, No, Unknown };
    struct Decision {
        Truth truth;
        // For `No`: a value for each variable at which the facts hold and the claim does not.
        std::map<std::string, std::string> counterexample;
    };

    // Both ends are included. An empty end has no bound that could be shown.
    template <typename T>
    struct Limits {
        std::optional<T> low;
        std::optional<T> high;
    };

    // A rising term never falls, but may stand still.
    enum class Trend { Constant, Rising, Falling, Unknown };

    // How many claims were put to each tier.
    struct Statistics {
        int by_facts;
        int by_solver;
        int from_cache;
    };

    // One application of a rule. Where that is about statements, so are the terms, of which `str`
    // gives the text.
    struct Firing {
        std::string rule;  // Or "(facts)", where they alone make a term a constant.
        Expr before;
        Expr after;
        std::map<std::string, Expr> bindings;
    };

    // Forgets, when it ends, what was assumed while it lived.
    class Scope {
    public:
        explicit Scope(Reasoner& reasoner);
        ~Scope();
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;

    private:
        Reasoner& reasoner_;
        size_t mark_;
    };

    Reasoner();
    // With your operators, and your additions to the simplifier.
    explicit Reasoner(const Rules& rules);
    ~Reasoner();
    Reasoner(const Reasoner&) = delete;
    Reasoner& operator=(const Reasoner&) = delete;

    Expr variable(std::string_view name, std::string_view type = "index");
    Expr constant(int64_t index);
    // The text stands alone: `b` is an `index`, and another variable than `b:u8`.
    Expr parse(std::string_view expression);

    void assume(Expr condition);

    Expr simplify(Expr expression);
    // Applies one of your rulesets.
    Expr rewrite(Expr expression, std::string_view ruleset);
    // Asks the cheap facts first, and then Z3.
    Decision prove(Expr claim);
    // Under facts that contradict each other, `low` may be above `high`.
    Limits<int64_t> constant_bounds(Expr integer);

    // These are about an `index` term, as an `index` variable runs from `begin` up to but not
    // including `end`.
    Limits<Expr> bounds(Expr term, Expr variable, Expr begin, Expr end);
    Trend trend(Expr term, Expr variable, Expr begin, Expr end);

    Statistics statistics() const;
    // Reports each firing from now on: for a Program's Reasoner, those in its passes too. What is
    // remembered from before does not fire again.
    void watch(std::function<void(const Firing&)> observer);

private:
    friend struct Access;
    struct State;
    explicit Reasoner(std::unique_ptr<State> state);
    std::unique_ptr<State> state_;
};

}  // namespace pleat

// These are partial, so that a program's own specialisations still go first.
template <std::same_as<pleat::Expr> T>
struct std::hash<T> {
    size_t operator()(T term) const { return term.hash(); }
};
template <std::same_as<pleat::Expr> T>
struct std::equal_to<T> {
    bool operator()(T a, T b) const { return a.same_as(b); }
};
template <std::same_as<pleat::Expr> T>
struct std::less<T> {
    bool operator()(T a, T b) const { return a.precedes(b); }
};
