// Passes of your own over statements, with the tools that Pleat's passes use. Link with
// pleat::passes.
#pragma once

#include <pleat/ir.h>
#include <pleat/program.h>

namespace pleat::ir {

// One read or write. Variables that are bound inside the statement, and values that come from
// memory, are replaced by fresh variables, different for each access.
struct MemoryAccess {
    Array array;
    bool is_write;
    std::vector<Expr> coordinates;  // In flat IR, the one position.
    Expr condition;                 // It happens only where this holds.
};

// What a pass is handed. Every answer is under the facts of the place being visited: loop ranges,
// lets, branches and checks, and what was assumed through `reasoner()`.
class Editor {
public:
    using Change = std::function<Stmt(Stmt)>;
    enum class Use { Reads, Writes, Both };
    enum class Effort { Facts, Solver };

    Editor(const Editor&) = delete;
    Editor& operator=(const Editor&) = delete;

    Level level() const;
    Reasoner& reasoner();
    Expr constant(int64_t index);
    // With a name, made from the hint, that the program has not used.
    Expr fresh(std::string_view hint, Expr::Type type = {});
    Array fresh_array(std::string_view hint, Expr::Type element, size_t rank);

    // Rewriting. Each visits a statement under the facts that hold where it stands.

    // Replaces each statement directly inside this one.
    Stmt map_children(Stmt statement, const Change& change);
    // Replaces each statement, inner ones first.
    Stmt bottom_up(Stmt statement, const Change& change, std::optional<Kind> only = {});
    // Replaces each statement, and then goes on inside what `change` gave.
    Stmt top_down(Stmt statement, const Change& change, std::optional<Kind> only = {});
    // The same for one kind, as in `bottom_up<Loop>(body, [](Loop loop) -> Stmt { ... })`.
    template <View T>
    Stmt bottom_up(Stmt statement, const std::function<Stmt(T)>& change) {
        return bottom_up(statement, typed(change), T::kind);
    }
    template <View T>
    Stmt top_down(Stmt statement, const std::function<Stmt(T)>& change) {
        return top_down(statement, typed(change), T::kind);
    }
    // Replaces each expression, operands first, by one of the same type.
    Stmt map_expressions(Stmt statement, const std::function<Expr(Expr)>& change);
    Stmt simplify(Stmt statement);

    // Arithmetic. `reasoner()` has more.

    // Whether the cheap facts, without Z3, show the claim.
    bool known(Expr claim);
    std::optional<int64_t> upper_bound(Expr integer, Effort effort = Effort::Solver);
    // An upper bound on an `index` for all values of what the statement binds, such as a loop's
    // counter. The bound does not use those variables.
    std::optional<Expr> largest_over(Expr index, Stmt statement);

    // Memory, in loop IR and flat IR. Answers err on the side of too much.

    // What the statement reads and writes, but for arrays whose storage is inside it.
    std::vector<MemoryAccess> accesses(Stmt statement);
    // A box around the elements that it touches: limits for each dimension, or for the position.
    // Empty if it has no such access. Boxes that are apart may still share folded storage.
    std::optional<std::vector<Reasoner::Limits<Expr>>> footprint(Stmt statement, Array array,
                                                                 Use use = Use::Both);
    // False only if it is proved that the two never touch the same memory.
    bool can_meet(const MemoryAccess& a, const MemoryAccess& b);
    // False only if it is proved that the two may run in either order: neither touches what the
    // other writes. A check, a wait, a signal or an extern call conflicts with those and any
    // access.
    bool conflict(Stmt a, Stmt b);

    // Reports, placed at the declaration of the array or else of the program.

    void remark(std::string_view message, std::optional<Array> about = {});
    [[noreturn]] void fail(std::string_view message, std::optional<Array> about = {},
                           std::string_view hint = {});

private:
    template <View T>
    static Change typed(const std::function<Stmt(T)>& change) {
        return [&change](Stmt each) { return change(*each.as<T>()); };
    }

    friend struct EditorBridge;
    struct State;
    explicit Editor(State& state) : state_(state) {}
    State& state_;
};

// Call it on a program, or hand it to `Compiler::add_pass`.
struct Pass {
    Level takes;
    // Gives the program's new body.
    std::function<Stmt(Editor& editor, Stmt body)> run;

    // Raises, and leaves the program as it was, if that is at another level or the new body is
    // ill-formed.
    void operator()(Program& program) const;
};

}  // namespace pleat::ir
