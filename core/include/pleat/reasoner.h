// Pleat's simplifier and oracle, for use in another compiler. Link with pleat::core.
//
// This header and the runtime's are the whole public interface. Mistakes, such as a type clash or
// text that does not parse, raise std::runtime_error. Nothing here prints or exits.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace pleat {

struct Node;

// An immutable term, valid while its Reasoner lives. Copying one is free.
class Expr {
public:
    // Text that `Reasoner::parse` reads back.
    std::string str() const;
    // Whether the two are the same term. `==` builds a comparison.
    bool same_as(Expr other) const { return node_ == other.node_; }

private:
    friend struct ExprAccess;
    explicit Expr(const Node* node) : node_(node) {}
    const Node* node_;
};

// A whole number takes the type of the other operand. `/` and `%` are Euclidean.
#define PLEAT_DECLARE(function)       \
    Expr function(Expr a, Expr b);    \
    Expr function(Expr a, int64_t b); \
    Expr function(int64_t a, Expr b);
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
PLEAT_DECLARE(min)
PLEAT_DECLARE(max)
#undef PLEAT_DECLARE

Expr operator-(Expr a);
Expr operator!(Expr a);
Expr operator&&(Expr a, Expr b);
Expr operator||(Expr a, Expr b);
Expr select(Expr condition, Expr a, Expr b);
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
    ~Reasoner();
    Reasoner(const Reasoner&) = delete;
    Reasoner& operator=(const Reasoner&) = delete;

    Expr variable(std::string_view name, std::string_view type = "index");
    Expr constant(int64_t index);
    Expr parse(std::string_view expression);

    void assume(Expr condition);

    Expr simplify(Expr expression);
    // Asks the cheap facts first, and then Z3.
    Decision prove(Expr claim);
    Limits<int64_t> constant_bounds(Expr integer);

    // These are about an `index` term, as an `index` variable runs from `begin` up to but not
    // including `end`.
    Limits<Expr> bounds(Expr term, Expr variable, Expr begin, Expr end);
    Trend trend(Expr term, Expr variable, Expr begin, Expr end);

    Statistics statistics() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace pleat
