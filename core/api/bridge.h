// Between terms and the classes of <pleat/ir.h>.
#pragma once

#include "core/api/access.h"
#include "pleat/ir.h"

namespace pleat::ir {

struct Bridge {
    static Array array(Term variable) { return Array(std::bit_cast<const Node*>(variable)); }
    static Stmt statement(Term term) {
        Stmt made;
        if (!is_nothing(term)) made.node_ = std::bit_cast<const Node*>(term);
        return made;
    }
    static Term term(Array array) { return Term(array.variable_); }
    // Null for the empty block, which belongs to no context.
    static Term term(Stmt statement) { return Term(statement.node_); }

    // Each raises `Error` for what belongs to another program.
    static Term term(Array array, Context& context);
    static Term term(Stmt statement, Context& context);
    static Term term(Expr value, Context& context);
};

// None for `Kind::Other`.
std::optional<Op> op_of(Kind kind);
Level public_level(pleat::Level level);

// Raises `Error` unless text can have a variable of that name.
void require_name(Context& context, std::string_view name);

}  // namespace pleat::ir
