// Operations that are written in terms of the others. Fusion takes a map that only moves elements
// for a view. Each operand must be cheap to mention more than once.
#pragma once

#include "core/elaborate/array_writer.h"

namespace pleat {

class ArrayLibrary {
public:
    // The node is where the operation stands in the text.
    ArrayLibrary(BodyWriter& out, NodeId node) : out_(out), node_(node) {}

    Term reversed(Term array);
    Term strided(Term array, Term step);
    Term concatenated(Terms arrays);
    Term listed(Terms rows);

    // An array whose length only a body knows leaves that body with zeros up to a length that is
    // known outside, and with its own length beside it.
    Term padded(Term array, Term capacity);
    Term trimmed(Term padded, Term length);

    // The results of the function, with its items written into the present body.
    Values written_out(Term lambda, Terms arguments);

private:
    Term tabulated(const Shape& shape, const std::function<Term(const Values&)>& element,
                   Values coordinates = {});
    Term subscripted(Term array, const Values& coordinates);
    Term chosen(Terms arrays, Values coordinates);

    BodyWriter& out_;
    NodeId node_;
};

}  // namespace pleat
