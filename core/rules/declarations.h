// What a rule file declares beside its rules: operators, helpers, guards, constructors and lemmas.
#pragma once

#include <functional>

#include "core/elaborate/elaborate.h"

namespace pleat {

// Restarts the Elaborator at each combination of the types after `for` and `with`, and calls
// `read` with the first and a text for the others. Where there is a `with`, a combination at which
// `read` raises `Error` is left out, unless all are.
void for_each_typing(Elaborator& names, NodeId types,
                     const std::function<void(Elem type, const std::string& others)>& read);

// Each makes the name known to the context.
void declare_operator(Elaborator& names, NodeId declaration);
void declare_guard(Elaborator& names, NodeId declaration);
void declare_constructor(Elaborator& names, NodeId declaration);
std::span<const Definition> declare_lemma(Elaborator& names, NodeId declaration);

bool is_private(const Tree& tree, NodeId declaration);

// Empty if there is no such lemma.
std::span<const Definition> lemma_named(Context& context, std::string_view name);

// The call of a guard is typed and built as that of an operator, and marked afterwards.
Term with_guards_marked(Term term);

}  // namespace pleat
