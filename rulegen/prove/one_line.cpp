#include "rulegen/prove/one_line.h"

#include <boost/algorithm/string/replace.hpp>

#include "core/ir/statement.h"
#include "core/syntax/print.h"

namespace pleat {

std::string on_one_line(Term term) {
    std::string text;
    for (const char c :
         is_statement(term) ? "{ " + to_string(term) + " }" : expression_text(term)) {
        if (c == '\n' && !text.ends_with('{')) text += ';';
        if ((c != '\n' && c != ' ') || !text.ends_with(' ')) text += c == '\n' ? ' ' : c;
    }
    boost::replace_all(text, "; }", " }");
    boost::replace_all(text, "};", "}");
    return text;
}

}  // namespace pleat
