// Three classic loop transformations, as passes over loop IR.
#pragma once

#include <pleat/pass.h>

namespace ir = pleat::ir;

ir::Stmt hoist_invariants(ir::Editor& editor, ir::Stmt body);
ir::Stmt interchange_loops(ir::Editor& editor, ir::Stmt body);
ir::Stmt fuse_loops(ir::Editor& editor, ir::Stmt body);

inline std::string name_of(const ir::Loop& loop) {
    return "'" + std::string(loop.variable.name()) + "'";
}

// Whether a value of the loop's variable is one that it takes.
inline pleat::Expr takes(const ir::Loop& loop, pleat::Expr value) {
    return loop.range.begin <= value && value < loop.range.end;
}

// A range is computed once, ahead of its loop, so one that reads memory cannot move freely.
inline bool is_plain(const ir::Loop& loop) {
    return loop.attributes.empty() && !ir::reads_memory(loop.range.begin) &&
           !ir::reads_memory(loop.range.end);
}
