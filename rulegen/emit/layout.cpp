#include "rulegen/emit/layout.h"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "core/syntax/tree.h"

namespace pleat {
namespace {

constexpr size_t line_width = 100;

std::vector<std::string> lines_of(std::string_view text) {
    std::vector<std::string> lines;
    boost::split(lines, text, boost::is_any_of("\n"));
    for (std::string& line : lines) boost::trim_right(line);
    return lines;
}

// Prints a declaration from its tree, keeping the brackets and spellings that the author chose.
class Layout {
public:
    explicit Layout(const Tree& tree) : tree_(tree) {}

    std::string declaration(NodeId node) const {
        const std::vector<std::string> parts = texts(node);
        const auto clause = [](std::string_view keyword, const std::string& text) {
            return text.empty() ? "" : std::string(keyword) + text;
        };
        switch (tree_.form(node)) {
        case Form::Ruleset: return "ruleset " + parts[0] + clause(": ", parts[1]);
        case Form::Dialect: return "dialect " + parts[0];
        case Form::DialectRuleset: return fmt::format("ruleset {} in {}", parts[0], parts[1]);
        case Form::TypeDecl: return fmt::format("type {} = {}", parts[0], parts[1]);
        case Form::ClassDecl: return fmt::format("class {} = {}", parts[0], parts[1]);
        case Form::ConstructorDecl:
            return fitted(fmt::format("constructor {}({}) -> {}{}:", parts[0], parts[1], parts[2],
                                      clause(" for ", parts[3])),
                          {parts[4]});
        case Form::Lemma:
        case Form::GuardDecl:
            return fitted(
                fmt::format("{} {}({}){}:", tree_.form(node) == Form::Lemma ? "lemma" : "guard",
                            parts[0], parts[1], clause(" for ", parts[2])),
                {parts[3]});
        case Form::HelperDecl:
        case Form::OpDecl: {
            const std::string parameters = boost::replace_all_copy(parts[1], ":", ": ");
            const std::vector<NodeId> nodes = tree_.children(node);
            const auto is_group = [&](size_t part) {
                return tree_.form(nodes[part]) == Form::Group;
            };
            std::string lines =
                fmt::format("{} {}({}) -> {}{}", tree_.form(node) == Form::OpDecl ? "op" : "helper",
                            parts[0], parameters, is_group(2) ? "(" + parts[2] + ")" : parts[2],
                            clause(" for ", parts[3]));
            if (!parts[4].empty())
                lines = is_group(4) ? fitted(lines + ":", {parts[4]})
                                    : fitted(lines + " =", {parts[4]}, " ");
            for (const std::string& each : texts(tree_.children(node).back()))
                lines += "\n    " + each;
            return lines;
        }
        default: {
            const std::string rewrite = parts[2] + "  =>  " + parts[3];
            return fitted(
                fmt::format("rule {}{}:", parts[0], clause(" for ", parts[1])),
                {rewrite.size() + 4 <= line_width ? rewrite : parts[2] + "\n    =>  " + parts[3],
                 clause("if ", parts[4]), clause("using ", parts[5])});
        }
        }
    }

private:
    // On one line, or else with the head on its own, or else with each clause on its own.
    static std::string fitted(const std::string& head, std::vector<std::string> clauses,
                              std::string_view gap = "  ") {
        std::erase(clauses, "");
        const std::string joined = boost::join(clauses, "  ");
        if (head.size() + gap.size() + joined.size() <= line_width)
            return head + std::string(gap) + joined;
        return head + "\n    " +
               (joined.size() + 4 <= line_width ? joined : boost::join(clauses, "\n    "));
    }

    std::vector<std::string> texts(NodeId node) const {
        std::vector<std::string> all;
        for (const NodeId child : tree_.children(node)) all.push_back(text(child));
        return all;
    }

    std::string text(NodeId node) const {
        std::vector<std::string> parts = texts(node);
        const std::string_view token = tree_.text(node);
        const auto attributes = [&](size_t child) {
            std::string all;
            for (const std::string& each : texts(tree_.children(node)[child])) all += " " + each;
            return all;
        };
        switch (tree_.form(node)) {
        case Form::Group:
            return boost::replace_all_copy(boost::join(parts, ", "), ",  with ", " with ");
        case Form::TypeVariable: return fmt::format(" with {} in {}", parts[0], parts[1]);
        case Form::Named: return parts[0] + " @ " + parts[1];
        case Form::Where: return "where " + parts[0];
        case Form::Lazy: return "lazy " + boost::join(parts, ", ");
        case Form::PoisonIf: return "poison if " + parts[0];
        case Form::UndefinedIf: return "undefined if " + parts[0];
        case Form::ArbitraryIf: return "arbitrary if " + parts[0];
        case Form::Flag: return "flag " + boost::join(parts, ": poison if ");
        case Form::Typed:
        case Form::Annotated: return parts[0] + ":" + parts[1];
        case Form::Reversed:
        case Form::Operator:
            if (parts.size() == 2) return fmt::format("{} {} {}", parts[0], token, parts[1]);
            // `- 1` is a negation, and `-1` a literal.
            return std::string(token) +
                   (token == "-" && std::isdigit(parts.front().front()) != 0 ? " " : "") + parts[0];
        case Form::Call:
            return parts.size() == 1 && !token.ends_with(')')
                       ? parts[0]
                       : fmt::format(
                             "{}({})", parts[0],
                             boost::join(std::vector(parts.begin() + 1, parts.end()), ", "));
        case Form::Tuple: return "(" + boost::join(parts, ", ") + ")";
        case Form::Index:
            return fmt::format("{}[{}]", parts[0],
                               boost::join(std::vector(parts.begin() + 1, parts.end()), ", "));
        case Form::Subscript: return fmt::format("{}[{}]", parts[0], parts[1]);
        case Form::With: return fmt::format("{} with [{}] = {}", parts[0], parts[1], parts[2]);
        case Form::Lambda: return fmt::format("|{}| {}", parts[0], parts[1]);
        case Form::Part: return parts[0] + "." + parts[1];
        case Form::Range: return parts[0] + ".." + parts[1];
        case Form::Binding: return parts[0] + " = " + parts[1];
        case Form::LetIn: return fmt::format("let {} in {}", parts[0], parts[1]);
        case Form::Block: return parts.empty() ? "{}" : "{ " + boost::join(parts, "; ") + " }";
        case Form::Require: return "require " + parts[0];
        case Form::Let: return fmt::format("let {} = {}", parts[0], parts[1]);
        case Form::For:
            return fmt::format("for {} in {}{} {}", parts[0], parts[1], attributes(2), parts[3]);
        case Form::If:
            return fmt::format("if {} {}{}", parts[0], parts[1],
                               parts[2].empty() ? "" : " else " + parts[2]);
        case Form::Declaration: return fmt::format("{}: {}[{}]", parts[0], parts[1], parts[2]);
        case Form::Realize:
            return fmt::format("realize {}{} {}", parts[0], attributes(1), parts[2]);
        case Form::Allocate:
            return fmt::format("allocate {}{} {}", parts[0], attributes(1), parts[2]);
        case Form::Run: return parts[0] + "...";
        case Form::Assign: return parts[0] + " = " + parts[1];
        case Form::Consume: return fmt::format("consume {} {}", parts[0], parts[1]);
        case Form::Atomic: return "atomic " + parts[0];
        case Form::Checked: return "checked " + parts[0];
        case Form::Prefetch: return "prefetch " + parts[0];
        case Form::Produce: {
            std::vector<std::string> dimensions;
            for (const NodeId each : tree_.children(tree_.children(node)[1])) {
                const std::vector<std::string> words = texts(each);
                dimensions.push_back(fmt::format("{}..{} = {}", words[0], words[1], words[2]));
            }
            return fmt::format("produce {}[{}] {}", parts[0], boost::join(dimensions, ", "),
                               parts[2]);
        }
        default: return boost::trim_copy(std::string(token));
        }
    }

    const Tree& tree_;
};

// A `;` and the end of a line are alike.
std::string without_layout(std::string_view text) {
    std::string tokens(text);
    std::erase_if(tokens, boost::is_any_of(" \t\n;"));
    return tokens;
}

// As written, if the layout has no place for a part of it, such as a comment.
std::string laid_out(const Tree& tree, NodeId declaration) {
    const std::string_view written = tree.text(declaration);
    const bool is_small =
        static_cast<uint32_t>(declaration) - tree[declaration].first <= 4 * largest_rule;
    const std::string text = is_small && written.find('#') == std::string_view::npos
                                 ? Layout(tree).declaration(declaration)
                                 : "";
    return without_layout(text) == without_layout(written) ? text
                                                           : boost::join(lines_of(written), "\n");
}

// The comments between two declarations, with no run of blank lines.
std::string between(std::string_view gap, bool follows_declaration) {
    const std::vector<std::string> lines = lines_of(gap);
    std::string out;
    for (size_t i = 0; i < lines.size(); i++) {
        const std::string line = boost::trim_copy(lines[i]);
        if (i == 0 && follows_declaration) {
            out += line.empty() ? "\n" : "  " + line + "\n";
        } else if (!line.empty() ||
                   (i + 1 < lines.size() && !out.empty() && !out.ends_with("\n\n"))) {
            out += line + "\n";
        }
    }
    return out;
}

std::string comment_above(const Location& declaration) {
    std::string_view before =
        std::string_view(declaration.source->text).substr(0, declaration.begin);
    std::string comment;
    for (size_t end = before.rfind('\n'); end != std::string_view::npos;) {
        before = before.substr(0, end);
        end = before.rfind('\n');
        const std::string line = boost::trim_copy(std::string(before.substr(end + 1)));
        if (!line.starts_with('#')) break;
        comment.insert(0, line + "\n");
    }
    return comment;
}

// Everything that a user wrote goes into an indented code block, where nothing is markup.
std::string code_block(std::string_view text) {
    std::string out;
    for (const std::string& line : lines_of(boost::trim_copy(std::string(text))))
        out += "    " + boost::replace_all_copy(line, "\r", " ") + "\n";
    return out + "\n";
}

}  // namespace

std::string formatted(const SourcePtr& file) {
    ErrorList errors;
    const Tree tree = parse_rule_file(file, errors);
    errors.throw_if_any();
    const std::string_view text = file->text;
    std::string out;
    size_t done = 0;
    std::vector<NodeId> roots;
    std::ranges::merge(tree.roots, tree.dialect_roots, std::back_inserter(roots));
    for (const NodeId root : roots) {
        out += between(text.substr(done, tree[root].begin - done), done > 0);
        out += laid_out(tree, root);
        done = tree[root].end;
    }
    out = boost::trim_right_copy(out + between(text.substr(done), done > 0));
    return out.empty() ? out : out + "\n";
}

std::string reference_page(const RuleBook& book) {
    std::string page = "# Rules\n\n";
    if (!book.operators.empty()) page += "## Operators\n\n" + code_block(book.operators);
    if (!book.guards.empty()) page += "## Guards\n\n";
    for (const auto& [name, declaration] : book.guards) page += code_block(declaration);
    if (!book.constructors.empty()) page += "## Constructors\n\n";
    for (const auto& [name, declaration] : book.constructors) page += code_block(declaration);
    for (const RulesetText& ruleset : book.rulesets) {
        page += fmt::format("## Ruleset `{}`\n\n{} rules, tried in this order.\n\n", ruleset.name,
                            std::ranges::count(ruleset.rules, false, &Rule::is_lemma));
        for (const Rule& rule : ruleset.rules) {
            page += fmt::format(
                "### `{}`\n\n{}", rule.name,
                code_block(comment_above(rule.written) + std::string(rule.written.text())));
        }
    }
    return page;
}

}  // namespace pleat
