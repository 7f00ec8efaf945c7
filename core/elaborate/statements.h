// From the syntax of statements to terms, in programs and in the patterns of statement rules.
#pragma once

#include "core/elaborate/elaborate.h"
#include "core/ir/statement.h"

namespace pleat {

// Every `let` nests what follows it, and passes recurse over statements.
inline constexpr int max_statement_depth = 4000;

// Without its quotes. Raises `Error` unless it has a place for each of the values.
std::string check_message(const Elaborator& names, NodeId text, size_t values);

class StatementReader {
public:
    explicit StatementReader(Elaborator& expressions)
        : expressions_(expressions), context_(expressions.context()), tree_(expressions.tree()) {}

    Term statement(NodeId node);
    Range range(NodeId node);
    Term index(NodeId node) { return expressions_.expression(node, Elem::Index); }
    // An element type, or a tuple of them.
    Type element_type(NodeId group);
    Term extern_call(NodeId call);
    Term requirement(NodeId node);

    // The arrays that the statements declared, and where.
    std::vector<std::pair<Term, Location>> declared;

private:
    using Children = std::span<const NodeId>;

    Term sequence(Children statements);
    Term scoped(Terms variables, NodeId body);
    Term variable(NodeId word, Type type = Elem::Index);
    Term attributes(NodeId group, bool of_loop);
    Term attribute_named(NodeId node, const AttributeInfo& row);
    Term loop(Children children);
    Term storage(Form form, Children children);
    Term shape_of_storage(Form form, const std::vector<NodeId>& dimensions);
    Term produce(Children children);
    Term declared_semaphore(Children children);
    Term semaphore_named(NodeId name);
    Read place(NodeId target);
    Term provide(NodeId target, NodeId value);
    Term addition(NodeId target, NodeId amount);
    Term check_statement(Children children);
    Term call(NodeId node, Children children);
    Term position_in_store(NodeId store, NodeId node);
    Term extern_argument(NodeId node);

    Elaborator& expressions_;
    Context& context_;
    const Tree& tree_;
    std::vector<Term> semaphores_;  // Those in scope. No expression can name one.
    int depth_ = 0;
};

}  // namespace pleat
