// The syntax tree of every kind of text. Nodes lie in one array, children before parents, so an
// expression of any depth is read with a loop.
#pragma once

#include <algorithm>
#include <vector>

#include "core/support/diagnostic.h"
#include "core/term/op.h"

namespace pleat {

inline constexpr int max_nesting = 2000;

// The comments give the children; `?` marks a `Group` that may be empty.
enum class Form : uint8_t {
    Word,  // A name that is not a use of a variable.
    Text,
    Group,
    // Expressions.
    Whole,
    Decimal,
    Name,
    Annotated,  // Word, Word
    Operator,   // operands
    Reversed,   // operands of `>` or `>=`, whose operator is `<` or `<=`
    Call,       // Word, arguments
    Tuple,      // parts
    Index,      // Word, coordinates or ranges
    Part,       // value, Word
    Range,      // begin, end
    Binding,    // Word, value
    LetIn,      // Binding, body
    Named,      // Word, pattern
    Run,        // Name, or an attribute: `name...`
    Typed,      // value, Word
    Counter,    // Word, Range: an argument of an inline reduction
    Member,     // Index, Word: `g[j].x` in a schedule
    // Expressions over arrays.
    Subscript,  // value, Group of coordinates or ranges
    Listed,     // rows
    With,       // array, Group of coordinates, value
    Lambda,     // Group of patterns, body. A pattern is a Word, or a Group of them.
    Scope,      // Unpack, AddInto, Require, Check or Block; then the value, if there is one
    Branch,     // condition, Scope, Scope or Branch
    Repeat,     // pattern, first value, Word, Range, Scope
    Sweep,      // Word, Range, Scope
    // Statements.
    Block,
    Require,    // condition
    Check,      // condition, Text, values
    Let,        // Word, value
    For,        // Word, Range, attributes?, Block
    If,         // condition, Block, else?
    Realize,    // Declaration, attributes?, Block
    Allocate,   // Declaration, attributes?, Block
    Produce,    // Word, Group of (Word, Word, Range), Block
    Consume,    // Word, Block
    Atomic,     // Block
    Fork,       // Block, Block
    Semaphore,  // Word, permits, attributes?, Block
    Acquire,    // Word, permits, Block
    Checked,    // Block
    Unpack,     // pattern, value
    AddInto,    // Index or Name, value
    Prefetch,   // read or load
    Extern,     // stage? (Index, type), Call
    Assign,     // Index or Name, value
    // Decided while the program is read. A schedule has them too.
    ConstFor,  // Word, Range, Block
    ConstIf,   // condition, Block, else?
    // Top level.
    Declaration,  // Word, Group of element types, shape? (a Group)
    Pipeline,     // Word, inputs?, outputs?, level?, Block, schedule?
    Function,     // Word, parameters?, result?, Scope
    Stages,       // Word, Group of parameters, Group of results, Block
    Schedule,     // Word, Index or Member; update?, Calls
    Ruleset,      // Word, options?
    Rule,         // Word, types?, pattern, replacement, guard?, lemmas?
    Lemma,        // Word, parameters?, types?, claim
    GuardDecl,    // Word, parameters?, types?, claim
    OpDecl,       // Word, parameters? (Annotated), Word or Words, types?, body or claim?, clauses?
    HelperDecl,   // The same.
    ConstructorDecl,  // Word, parameters?, Word, types?, claim
    TypeVariable,     // Word, Group of types. These follow the Words in a group of types.
    // Dialects.
    Dialect,         // Word
    DialectRuleset,  // Word, Word
    TypeDecl,        // Word, Word
    ClassDecl,       // Word, Group of types
    // The clauses of an operator.
    Commutes,
    Private,
    Where,        // condition
    Lazy,         // Words
    PoisonIf,     // condition
    UndefinedIf,  // condition
    ArbitraryIf,  // condition
    Flag,         // Word; then a condition, if there is one
};

enum class NodeId : uint32_t {};

struct SyntaxNode {
    Form form;
    Op op;
    uint32_t begin;  // For an operator, the span of its sign.
    uint32_t end;
    uint32_t first;  // Where this node's subtree starts in the array.
};

struct Tree {
    SourcePtr source;
    std::vector<SyntaxNode> nodes;
    std::vector<NodeId> roots;
    // Of a rule file, the declarations that belong to a dialect. They are not among `roots`.
    std::vector<NodeId> dialect_roots;

    const SyntaxNode& operator[](NodeId id) const { return nodes[static_cast<size_t>(id)]; }
    Form form(NodeId id) const { return (*this)[id].form; }
    std::string_view text(NodeId id) const {
        return {source->text.data() + (*this)[id].begin, (*this)[id].end - (*this)[id].begin};
    }
    Location where(NodeId id) const { return {source, (*this)[id].begin, (*this)[id].end}; }

    std::vector<NodeId> children(NodeId id) const {
        std::vector<NodeId> found;
        children(id, found);
        return found;
    }
    void children(NodeId id, std::vector<NodeId>& found) const {
        found.clear();
        for (auto at = static_cast<uint32_t>(id); at > (*this)[id].first;
             at = nodes[at - 1].first) {
            found.push_back(static_cast<NodeId>(at - 1));
        }
        std::reverse(found.begin(), found.end());
    }
};

// Each adds what it cannot read to `errors`, and goes on with the next line or declaration.
Tree parse_expression(const SourcePtr& source, ErrorList& errors);
Tree parse_lines(const SourcePtr& source, ErrorList& errors);
Tree parse_rule_file(const SourcePtr& source, ErrorList& errors);
Tree parse_program(const SourcePtr& source, ErrorList& errors);

}  // namespace pleat
