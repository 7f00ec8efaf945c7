// Matching `name...` against the statements of a block.
//
// To a reader, `let t = e` is one of a block's statements, though in a term it holds all that
// follow. A run that ends after such a let takes it *open*, without its body. In a replacement, an
// open let takes in whatever follows it in its block.
#pragma once

#include "core/term/term.h"

namespace pleat {

// A place between the statements of a block. Any other statement counts as a block of one.
class Cursor {
public:
    // A run that follows another is searched no further, which keeps the work linear.
    static constexpr int longest_inner_run = 256;

    Cursor() = default;
    explicit Cursor(Term block) : block_(block) {}
    explicit operator bool() const { return static_cast<bool>(block_); }
    bool operator==(const Cursor&) const = default;

    // Null at the end. A let is then whole.
    Term statement() const;
    Cursor after() const { return {block_, position_ + 1}; }
    // The next place at which a run could end. Null if there is none.
    Cursor later(bool enters_lets) const;

    Term run_up_to(Cursor end) const;
    Term rest() const;

private:
    Cursor(Term block, size_t position) : block_(block), position_(position) {}
    Terms statements() const;

    Term block_;
    size_t position_ = 0;
};

// Whether the term mentions or binds a name that the run leaves open.
bool depends_on_run(Term term, Term run);

// The replacement with its open lets closed. Null if a name would leave its scope, or be bound
// again inside it.
Term well_scoped(Term subject, Term replacement);

inline bool is_attribute(Term term, int64_t kind) {
    return term.is(Op::Attribute) && term.payload() == kind;
}
// The list without the attribute at that position.
Term other_attributes(Term attributes, size_t position);

}  // namespace pleat
