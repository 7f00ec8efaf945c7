// What the grammar keeps while it reads: the tree so far, operators that wait for their
// precedence to be settled, and the layout.
#pragma once

#include "core/syntax/tree.h"

namespace pleat {

class TreeBuilder {
public:
    explicit TreeBuilder(SourcePtr source) { tree.source = std::move(source); }

    Tree tree;
    const char* item = nullptr;  // Where the rule or statement being read starts.
    int open_brackets = 0;

    uint32_t mark() const { return static_cast<uint32_t>(tree.nodes.size()); }
    // Makes the subtrees since `mark` the children of a new node.
    void close(Form form, uint32_t mark, const char* begin, const char* end, Op op = Op::Const);
    // Gives a new node the last `count` subtrees.
    void adopt(int count, Form form, const char* begin, const char* end, Op op = Op::Const);

    // An expression is a flat run of operands and operators, between these two calls.
    void begin_run(const char* at);
    void end_run();
    void prefix(const char* begin, const char* end);
    void infix(const char* begin, const char* end);
    void let_prefix(const char* begin, const char* end);

    void enter(const char* at);
    void leave() { depth_--; }

    // Whether the token at `at` belongs to the current item: it does not open a line, or that
    // line is indented further, or a bracket is open.
    bool continues_item(const char* at) const;
    bool opens_line(const char* at) const;

    // Forgets a half-read item.
    void recover(uint32_t mark);

    [[noreturn]] void fail(const char* at, std::string message, std::string hint = "") const;
    [[noreturn]] void expected(const char* at, const char* end, std::string_view what) const;

private:
    struct Waiting {
        Form form;
        Op op;
        int precedence;
        int arity;
        const char* begin;
        const char* end;
    };

    void reduce();
    uint32_t offset(const char* at) const {
        return static_cast<uint32_t>(at - tree.source->text.data());
    }
    int indentation(const char* at) const;

    std::vector<Waiting> waiting_;
    int depth_ = 0;
};

}  // namespace pleat
