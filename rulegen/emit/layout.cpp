#include "rulegen/emit/layout.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "core/syntax/forms.h"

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
        const std::string& name = parts.front();
        switch (tree_.form(node)) {
        case Form::Ruleset: return "ruleset " + name + clause(": ", parts.back());
        case Form::Dialect: return "dialect " + name;
        case Form::DialectRuleset: return filled("ruleset {} in {}", parts);
        case Form::TypeDecl: return filled("type {} = {}", parts);
        case Form::ClassDecl: return filled("class {} = {}", parts);
        case Form::ConstructorDecl: {
            const auto [word, parameters, result, types, claim] = leading<5>(parts);
            return fitted(fmt::format("constructor {}({}) -> {}{}:", word, parameters, result,
                                      clause(" for ", types)),
                          {claim});
        }
        case Form::Lemma: return claimed("lemma", parts);
        case Form::GuardDecl: return claimed("guard", parts);
        case Form::HelperDecl: return operator_declaration("helper", node);
        case Form::OpDecl: return operator_declaration("op", node);
        default: return rule(parts);
        }
    }

private:
    static std::string clause(std::string_view keyword, const std::string& text) {
        return text.empty() ? "" : std::string(keyword) + text;
    }

    // Each `{}` takes the next part.
    static std::string filled(std::string_view form, const std::vector<std::string>& parts) {
        fmt::dynamic_format_arg_store<fmt::format_context> arguments;
        for (const std::string& each : parts) arguments.push_back(each);
        return fmt::vformat(form, arguments);
    }

    static std::string claimed(std::string_view keyword, const std::vector<std::string>& parts) {
        const auto [name, parameters, types, claim] = leading<4>(parts);
        return fitted(
            fmt::format("{} {}({}){}:", keyword, name, parameters, clause(" for ", types)),
            {claim});
    }

    static std::string rule(const std::vector<std::string>& parts) {
        const auto [name, types, pattern, replacement, guard, lemmas] = leading<6>(parts);
        const std::string rewrite = pattern + "  =>  " + replacement;
        return fitted(
            fmt::format("rule {}{}:", name, clause(" for ", types)),
            {rewrite.size() + 4 <= line_width ? rewrite : pattern + "\n    =>  " + replacement,
             clause("if ", guard), clause("using ", lemmas)});
    }

    std::string operator_declaration(std::string_view keyword, NodeId node) const {
        const auto [name, parameters, result, types, meaning, clauses] =
            leading<6>(tree_.children(node));
        std::string lines =
            fmt::format("{} {}({}) -> {}{}", keyword, text(name),
                        boost::replace_all_copy(text(parameters), ":", ": "),
                        tree_.form(result) == Form::Group ? "(" + text(result) + ")" : text(result),
                        clause(" for ", text(types)));
        if (const std::string body = text(meaning); !body.empty())
            lines = tree_.form(meaning) == Form::Group ? fitted(lines + ":", {body})
                                                       : fitted(lines + " =", {body}, " ");
        for (const std::string& each : texts(clauses)) lines += "\n    " + each;
        return lines;
    }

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
        const auto attributes = [&](NodeId group) {
            std::string all;
            for (const std::string& each : texts(group)) all += " " + each;
            return all;
        };
        switch (tree_.form(node)) {
        case Form::Group:
            return boost::replace_all_copy(boost::join(parts, ", "), ",  with ", " with ");
        case Form::TypeVariable: return filled(" with {} in {}", parts);
        case Form::Named: return filled("{} @ {}", parts);
        case Form::Where: return "where " + parts.front();
        case Form::Lazy: return "lazy " + boost::join(parts, ", ");
        case Form::PoisonIf: return "poison if " + parts.front();
        case Form::UndefinedIf: return "undefined if " + parts.front();
        case Form::ArbitraryIf: return "arbitrary if " + parts.front();
        case Form::Flag: return "flag " + boost::join(parts, ": poison if ");
        case Form::Typed:
        case Form::Annotated: return filled("{}:{}", parts);
        case Form::Reversed:
        case Form::Operator:
            if (parts.size() == 2)
                return fmt::format("{} {} {}", parts.front(), token, parts.back());
            // `- 1` is a negation, and `-1` a literal.
            return std::string(token) +
                   (token == "-" && std::isdigit(parts.front().front()) != 0 ? " " : "") +
                   parts.front();
        case Form::Call:
            return parts.size() == 1 && !token.ends_with(')')
                       ? parts.front()
                       : fmt::format(
                             "{}({})", parts.front(),
                             boost::join(std::vector(parts.begin() + 1, parts.end()), ", "));
        case Form::Tuple: return "(" + boost::join(parts, ", ") + ")";
        case Form::Index:
            return fmt::format("{}[{}]", parts.front(),
                               boost::join(std::vector(parts.begin() + 1, parts.end()), ", "));
        case Form::Subscript: return filled("{}[{}]", parts);
        case Form::With: return filled("{} with [{}] = {}", parts);
        case Form::Lambda: return filled("|{}| {}", parts);
        case Form::Part: return filled("{}.{}", parts);
        case Form::Range: return filled("{}..{}", parts);
        case Form::Binding: return filled("{} = {}", parts);
        case Form::LetIn: return filled("let {} in {}", parts);
        case Form::Block: return parts.empty() ? "{}" : "{ " + boost::join(parts, "; ") + " }";
        case Form::Require: return "require " + parts.front();
        case Form::Let: return filled("let {} = {}", parts);
        case Form::For: {
            const auto [counter, range] = leading<2>(parts);
            return fmt::format("for {} in {}{} {}", counter, range,
                               attributes(ForSyntax::of(tree_, node).attributes), parts.back());
        }
        case Form::If: return filled("if {} {}", parts) + clause(" else ", parts.back());
        case Form::Declaration: return filled("{}: {}[{}]", parts);
        case Form::Realize:
        case Form::Allocate:
            return fmt::format(
                "{} {}{} {}", tree_.form(node) == Form::Realize ? "realize" : "allocate",
                parts.front(), attributes(StorageSyntax::of(tree_, node).attributes), parts.back());
        case Form::Run: return parts.front() + "...";
        case Form::Assign: return filled("{} = {}", parts);
        case Form::Consume: return filled("consume {} {}", parts);
        case Form::Atomic: return "atomic " + parts.front();
        case Form::Checked: return "checked " + parts.front();
        case Form::Prefetch: return "prefetch " + parts.front();
        case Form::Produce: {
            const auto [array, group] = leading<2>(tree_.children(node));
            std::vector<std::string> dimensions;
            for (const NodeId each : tree_.children(group))
                dimensions.push_back(filled("{}..{} = {}", texts(each)));
            return fmt::format("produce {}[{}] {}", text(array), boost::join(dimensions, ", "),
                               parts.back());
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
