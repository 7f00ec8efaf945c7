// Terms are immutable and hash-consed: two terms of one context are equal exactly when their
// handles are. Expressions and statements are both terms.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/term/scalar.h"

namespace pleat {

class Budget;
class Context;
struct Node;
class Term;

using Terms = std::span<const Term>;

// An interned name or message.
enum class Symbol : uint32_t {};

// A one-word handle, valid while its context lives. The default one is null.
class Term {
public:
    Term() = default;
    explicit Term(const Node* node) : node_(node) {}
    explicit operator bool() const { return node_ != nullptr; }
    bool operator==(const Term&) const = default;

    Context& context() const;
    Op op() const;
    bool is(Op other) const { return op() == other; }
    Type type() const;
    Elem elem() const { return type().elem; }
    Terms operands() const;
    size_t arity() const { return operands().size(); }
    Term operator[](size_t i) const { return operands()[i]; }
    Term last() const { return operands().back(); }
    // Of a binary operator, and of any node with one operand. Other nodes have views; see views.h.
    Term left() const { return operands().front(); }
    Term right() const { return *(operands().begin() + 1); }
    Term operand() const { return operands().front(); }

    // What the node holds beside operands: a constant's bits, a symbol, the number of a part.
    int64_t payload() const;
    Scalar value() const { return {elem(), payload()}; }
    bool is_constant(int64_t bits) const { return is(Op::Const) && payload() == bits; }
    Symbol symbol() const { return static_cast<Symbol>(payload()); }
    std::string_view name() const;

    // Dense, and greater than those of the operands. For side tables.
    uint32_t id() const;
    // Depends on the structure alone, not on what else the context holds. For a variable the upper
    // half is the start of its name, which sorts most names with no comparison of strings.
    uint64_t hash() const;
    // Both saturate at 65,535. The size is that of the term as a tree.
    int height() const;
    int size() const;
    // Whether more than one node has this one as an operand.
    bool is_shared() const;

    // Summaries of the whole term. Variables share bits, so only a clear bit is certain.
    bool contains(OpMask ops) const;
    bool contains(Op op) const { return contains(bit(op)); }
    uint64_t variable_bits() const;
    bool reads_memory() const { return contains(bit(Op::Read) | bit(Op::Load) | bit(Op::Whole)); }

private:
    friend class Context;
    const Node* node_ = nullptr;
};

// The operands follow the node in memory.
struct Node {
    Context* context;
    uint64_t hash;
    uint64_t variables;
    OpMask ops;
    int64_t payload;
    uint32_t id;
    uint32_t arity;
    Type type;
    uint16_t height;
    uint16_t size;
    Op op;
    mutable uint8_t uses;
};

enum class Role : uint8_t {
    Operator,
    Helper,       // What rules leave of it is replaced by its definition.
    Constructor,  // C++ gives the result.
};

// One typing of an operator that a rule file declares. Either condition may be null.
struct Definition {
    std::vector<Term> parameters;
    Term body;
    Term claim = {};  // With one, the body is just the call, of which this is all that is known.
    Term undefined = {};
    Role role = Role::Operator;

    bool operator==(const Definition&) const = default;
};

// Owns terms. A context is for one thread at a time; separate contexts share nothing.
class Context {
public:
    Context();
    ~Context();
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    // Builds the node as given: no folding, ordering or type checking.
    Term make(Op op, Type type, Terms operands, int64_t payload = 0);
    Term make(Op op, Type type, std::initializer_list<Term> operands, int64_t payload = 0) {
        return make(op, type, Terms(operands.begin(), operands.size()), payload);
    }
    Term constant(Scalar value, int lanes = 1);
    Term index(int64_t value) { return constant({Elem::Index, value}); }
    Term truth(bool value, int lanes = 1) { return constant(Scalar::truth(value), lanes); }
    Term variable(Symbol name, Type type);
    Term variable(std::string_view name, Type type = Elem::Index) {
        return variable(intern(name), type);
    }
    // A variable whose name, made from `hint`, this context has not seen.
    Term fresh(std::string_view hint, Type type = Elem::Index);

    Symbol intern(std::string_view text);
    std::string_view text(Symbol symbol) const;

    Type tuple_type(const std::vector<Elem>& parts);
    // A type that is not a tuple has itself as its one part.
    std::vector<Elem> parts(Type type) const;

    void define(Symbol name, Definition definition);
    std::span<const Definition> definitions(Symbol name) const;

    // An operator that takes a function. `expand` says what a use of it computes.
    void define_higher_order(Symbol name, std::function<Term(Term use)> expand);
    // Null if there is no such operator.
    const std::function<Term(Term use)>* higher_order(Symbol name) const;

    size_t term_count() const;
    Budget& budget();

private:
    struct Tables;
    std::unique_ptr<Tables> tables_;
};

inline Context& Term::context() const {
    return *node_->context;
}
inline Op Term::op() const {
    return node_->op;
}
inline Type Term::type() const {
    return node_->type;
}
inline Terms Term::operands() const {
    return {reinterpret_cast<const Term*>(node_ + 1), node_->arity};
}
inline int64_t Term::payload() const {
    return node_->payload;
}
inline std::string_view Term::name() const {
    return context().text(symbol());
}
inline uint32_t Term::id() const {
    return node_->id;
}
inline uint64_t Term::hash() const {
    return node_->hash;
}
inline int Term::height() const {
    return node_->height;
}
inline int Term::size() const {
    return node_->size;
}
inline bool Term::is_shared() const {
    return node_->uses > 1;
}
inline bool Term::contains(OpMask ops) const {
    return (node_->ops & ops) != 0;
}
inline uint64_t Term::variable_bits() const {
    return node_->variables;
}

}  // namespace pleat

template <>
struct std::hash<pleat::Term> {
    // A null term may be looked up too.
    size_t operator()(pleat::Term term) const noexcept { return term ? term.id() : 0; }
};
