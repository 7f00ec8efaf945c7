// The statements of loop IR and flat IR, as typed views. Link with pleat::core.
//
//   if (auto loop = statement.as<ir::Loop>()) {      // Inspect,
//       loop->body = ir::If{condition, loop->body};  // change the copy,
//       return *loop;                                // and it is a statement again.
//   }
//
// The manual's page on the IR gives the meaning of each kind and attribute.
#pragma once

#include <pleat/reasoner.h>

namespace pleat::ir {

enum class Level {
    Arrays,  // Stages and array operations, which have no views.
    Loops,   // Loops over regions of arrays, whose elements have coordinates.
    Flat,    // Memory, whose elements have positions.
};

// An input, an output, or what a `Realize` or `Allocate` makes.
class Array {
public:
    // That of a read or a load. Empty for any other expression.
    static std::optional<Array> read_by(Expr expression);

    std::string_view name() const;
    Expr::Type element() const;
    size_t rank() const;
    bool operator==(const Array&) const = default;

    // An element, in loop IR.
    Expr read(const std::vector<Expr>& coordinates) const;
    // In flat IR. A lane whose predicate is false touches nothing, and loads as zero.
    Expr load(Expr position, Expr predicate) const;

private:
    friend struct Bridge;
    explicit Array(const Node* variable) : variable_(variable) {}
    const Node* variable_;
};

// From `begin` up to but not including `end`.
struct Range {
    Expr begin;
    Expr end;
};
using Region = std::vector<Range>;

// A promise or a request about one loop, or about one array's storage.
struct Attribute {
    // clang-format off
    enum Kind {
        Parallel, Vectorized, Unrolled, Tail, Carry,  // Of a loop.
        Fold, FoldBackward, Folded, Carries, Hoisted, Stack, Heap, PartOf, Alias, Async, Ring,
        Bounded, Scratch,
    };
    // clang-format on

    Kind kind;
    std::vector<Expr> arguments = {};
    // The loop or array that `Carries`, `Hoisted`, `PartOf` or `Alias` names.
    std::string name = {};
};

struct Attributes : std::vector<Attribute> {
    using vector::vector;
    // Null if there is none.
    const Attribute* find(Attribute::Kind kind) const;
    void remove(Attribute::Kind kind);
};

// clang-format off
enum class Kind {
    Block, Let, Loop, If, Check, Realize, Produce, Consume, Provide, Allocate, Store, Prefetch,
    Checked, Atomic, Fork, Semaphore, Acquire, Release,
    Other,  // A call of an extern function, or a stage or array operation.
};
// clang-format on

template <typename T>
concept View = std::same_as<decltype(T::kind), const Kind>;

// An immutable statement, valid while its program lives. Copying and comparing are free.
class Stmt {
public:
    // The empty block, which does nothing.
    Stmt() = default;
    // Raises if the fields' types do not fit. Scopes are checked when the pass ends.
    template <View T>
    Stmt(const T& view) : Stmt(written(view)) {}

    bool operator==(const Stmt&) const = default;
    bool empty() const { return node_ == nullptr; }
    std::string str() const;

    Kind kind() const;
    // Empty if it is of another kind.
    template <View T>
    std::optional<T> as() const {
        return viewed<T>();
    }
    // Whether it, or a statement at any depth inside it, is of that kind.
    bool contains(Kind kind) const;
    // The statements directly inside it.
    std::vector<Stmt> children() const;
    // Those of a block, and otherwise the statement itself.
    std::vector<Stmt> items() const;

private:
    // Unconstrained, since compilers disagree on the symbol of a constrained template.
    template <typename T>
    static Stmt written(const T& view);
    template <typename T>
    std::optional<T> viewed() const;

    friend struct Bridge;
    const Node* node_ = nullptr;
};

// Blocks inside it are opened, and a block of one statement is that statement.
struct Block {
    static constexpr Kind kind = Kind::Block;
    std::vector<Stmt> statements;
};

struct Let {
    static constexpr Kind kind = Kind::Let;
    Expr variable;
    Expr value;
    Stmt body;
};

struct Loop {
    static constexpr Kind kind = Kind::Loop;
    Expr variable;
    Range range;
    Stmt body;
    Attributes attributes = {};

    // Whether the iterations run one after another.
    bool is_serial() const {
        return !attributes.find(Attribute::Parallel) && !attributes.find(Attribute::Vectorized);
    }
};

struct If {
    static constexpr Kind kind = Kind::If;
    Expr condition;
    Stmt then;
    Stmt otherwise = {};
};

// Stops the program unless the condition holds. Each `{}` in the message shows an `index` value.
struct Check {
    static constexpr Kind kind = Kind::Check;
    Expr condition;
    std::string message;
    std::vector<Expr> values = {};
};

// Loop IR: storage for a region of an array, while the body runs.
struct Realize {
    static constexpr Kind kind = Kind::Realize;
    Array array;
    Region region;
    Stmt body;
    Attributes attributes = {};
};

// Binds `variables` to `region`. The body fills whatever region they name.
struct Produce {
    static constexpr Kind kind = Kind::Produce;
    Array array;
    Region variables;
    Region region;
    Stmt body;
};

// Marks the readers of what was produced.
struct Consume {
    static constexpr Kind kind = Kind::Consume;
    Array array;
    Stmt body;
};

// `array[coordinates] = value`
struct Provide {
    static constexpr Kind kind = Kind::Provide;
    Array array;
    std::vector<Expr> coordinates;
    Expr value;
};

// Every access in the body is known to be in bounds.
struct Checked {
    static constexpr Kind kind = Kind::Checked;
    Stmt body;
};

// Flat IR: memory for the product of the extents, while the body runs.
struct Allocate {
    static constexpr Kind kind = Kind::Allocate;
    Array array;
    std::vector<Expr> extents;
    Stmt body;
    Attributes attributes = {};
};

struct Store {
    static constexpr Kind kind = Kind::Store;
    Array array;
    Expr position;
    Expr value;
    Expr predicate;
};

// A hint that the read or load will come.
struct Prefetch {
    static constexpr Kind kind = Kind::Prefetch;
    Expr element;
};

// Tasks.
struct Atomic {
    static constexpr Kind kind = Kind::Atomic;
    Stmt body;
};

struct Fork {
    static constexpr Kind kind = Kind::Fork;
    Stmt first;
    Stmt second;
};

struct Semaphore {
    static constexpr Kind kind = Kind::Semaphore;
    std::string name;
    Expr permits;
    Stmt body;
};

struct Acquire {
    static constexpr Kind kind = Kind::Acquire;
    std::string semaphore;
    Expr permits;
    Stmt body;
};

struct Release {
    static constexpr Kind kind = Kind::Release;
    std::string semaphore;
    Expr permits;
};

// Whether the variable occurs free.
bool uses(Expr expression, Expr variable);
bool uses(Stmt statement, Expr variable);
bool reads_memory(Expr expression);
// Renames any binder that would capture a variable of the value.
Stmt substitute(Stmt statement, Expr variable, Expr value);

}  // namespace pleat::ir
