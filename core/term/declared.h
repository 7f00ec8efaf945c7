// Calls of what rule files declare: operators, helpers, guards and constructors.
#pragma once

#include <optional>

#include "core/term/term.h"

namespace pleat {

// The declaration of a call's operator, with the call's arguments for its parameters. Empty if the
// context has none, as for a private operator outside the tool that read its file.
std::optional<Definition> definition_of(Term call);

// Replaces each declared operator that has a definition by it.
Term expand_declared(Term term);
Term expand_helpers(Term term);
// The same for code that is to run. Raises `Error` for an operator with no definition.
Term expand_to_run(Term term);

// Whether the term calls an operator that is undefined for some operands.
bool is_partial(Term term);
// Whether the term itself is the call of a constructor.
bool is_constructed(Term term);
// Whether a call gives a constant when its operands are constants.
bool keeps_constants(Term call);

// The parts of a tuple, or the term alone. The result may point at the argument.
inline Terms results_of(const Term& term) {
    return term.is(Op::Tuple) ? term.operands() : Terms(&term, 1);
}

// The operator that gives one of the several results of another: `divide.0`.
Symbol result_symbol(Context& context, Symbol name, size_t number);

// The name of a call's operator as its declaration has it, and what follows the brackets: `.0`.
std::string_view written_name(Term call);
std::string_view written_suffix(Term call);

// A private operator has a name that no text can spell, so that it takes none from a user.
Symbol private_symbol(Context& context, std::string_view name);

}  // namespace pleat
