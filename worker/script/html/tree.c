#include "worker/script/html/tree.h"

/* Deeper elements become siblings, as in Chromium. That and the second bound the work for a tag. */
enum { MAX_DEPTH = 512, MAX_ATTRIBUTES = 256, BLOCK_BYTES = 128 << 10 };

enum { TABLE_PART = TAG_CELL | TAG_ROW | TAG_SECTION };

typedef struct {
    xmlNode *node;
    uint32_t flags;
    uint32_t within; /* the flags of it and of those around it, to spare most searches */
} open_t;

struct tree {
    xmlDoc document;
    xmlNode *head, *body;
    GArray *blocks; /* of buffer_t */
    span_t room;
    size_t node_count, depth;
    open_t open[MAX_DEPTH]; /* the first is <html> */
};

void *tree_allocate(tree_t *self, size_t size)
{
    size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    if (size > self->room.length) {
        buffer_t block = {0};
        buffer_reserve(&block, MAX(size, BLOCK_BYTES));
        g_array_append_val(self->blocks, block);
        self->room = buffer_room(&block);
    }
    void *memory = self->room.data;
    self->room = (span_t){self->room.data + size, self->room.length - size};
    return memory;
}

static xmlNode *new_node(tree_t *self, xmlElementType type, const char *name, const char *content)
{
    xmlNode *node = tree_allocate(self, sizeof *node);
    *node = (xmlNode){.type = type,
                      .name = (const xmlChar *)name,
                      .content = (xmlChar *)content,
                      .doc = &self->document};
    self->node_count++;
    return node;
}

xmlNode *tree_new_element(tree_t *self, const char *name)
{
    return new_node(self, XML_ELEMENT_NODE, name, NULL);
}

void tree_add_attribute(tree_t *self, xmlNode *element, const char *name, const char *value)
{
    xmlAttr *last = NULL;
    size_t count = 0;
    for (xmlAttr *other = element->properties; other; last = other, other = other->next) {
        if (++count == MAX_ATTRIBUTES || g_str_equal(other->name, name))
            return;
    }
    xmlAttr *attribute = tree_allocate(self, sizeof *attribute);
    xmlNode *text = new_node(self, XML_TEXT_NODE, "text", value);
    text->parent = (xmlNode *)attribute;
    *attribute = (xmlAttr){.type = XML_ATTRIBUTE_NODE,
                           .name = (const xmlChar *)name,
                           .children = text,
                           .last = text,
                           .parent = element,
                           .prev = last,
                           .doc = &self->document};
    *(last ? &last->next : &element->properties) = attribute;
}

static const open_t *current(const tree_t *self)
{
    return &self->open[self->depth - 1];
}

static void append(xmlNode *parent, xmlNode *child)
{
    child->parent = parent;
    child->prev = parent->last;
    *(parent->last ? &parent->last->next : &parent->children) = child;
    parent->last = child;
}

/* What a template holds is no part of the page, so it goes into an element that is in no tree. */
static void push(tree_t *self, xmlNode *element, uint32_t flags)
{
    self->depth -= self->depth == MAX_DEPTH;
    const open_t *parent = current(self);
    append(parent->node, element);
    uint32_t within = (parent->within | flags) & ~(flags & TAG_INTEGRATION ? TAG_FOREIGN : 0);
    self->open[self->depth++] = (open_t){
        flags & TAG_TEMPLATE ? tree_new_element(self, "template") : element, flags, within};
}

static xmlNode *push_implied(tree_t *self, const char *name)
{
    xmlNode *element = tree_new_element(self, name);
    push(self, element, tag_named(name).flags);
    return element;
}

tree_t *tree_new(void)
{
    tree_t *self = g_new0(tree_t, 1);
    self->blocks = g_array_new(FALSE, FALSE, sizeof(buffer_t));
    g_array_set_clear_func(self->blocks, (GDestroyNotify)buffer_release);
    xmlNode *root = tree_new_element(self, "html");
    self->document = (xmlDoc){
        .type = XML_HTML_DOCUMENT_NODE, .children = root, .last = root, .doc = &self->document};
    root->parent = (xmlNode *)&self->document;
    self->open[self->depth++] = (open_t){root, tag_named("html").flags, 0};
    self->head = push_implied(self, "head");
    return self;
}

void tree_destroy(tree_t **self)
{
    if (*self)
        g_array_unref((*self)->blocks);
    g_clear_pointer(self, g_free);
}

xmlDoc *tree_document(tree_t *self)
{
    return &self->document;
}

bool tree_is_full(const tree_t *self)
{
    return self->node_count > TREE_MAX_NODES;
}

bool tree_is_in_foreign(const tree_t *self)
{
    return current(self)->within & TAG_FOREIGN;
}

static void begin_body(tree_t *self)
{
    if (self->body || current(self)->node != self->head)
        return;
    self->depth = 1;
    self->body = push_implied(self, "body");
}

/* Ends the nearest open element of those kinds, and what it holds, unless a barrier is nearer. */
static bool end_nearest(tree_t *self, uint32_t kinds, uint32_t barriers)
{
    for (size_t at = self->depth - 1; at > 1 && self->open[at].within & kinds; at--) {
        if (self->open[at].flags & kinds) {
            self->depth = at;
            return true;
        }
        if (self->open[at].flags & barriers)
            break;
    }
    return false;
}

static void end_implied(tree_t *self, tag_t tag)
{
    uint32_t barriers = tag.flags & TABLE_PART   ? TAG_TABLE | TAG_TEMPLATE
                        : tag.flags & TAG_BLOCK  ? TAG_HOLDS_ITEMS
                        : tag.flags & TAG_BUTTON ? TAG_SCOPE
                                                 : TAG_SPECIAL;
    while (end_nearest(self, tag.ends, barriers))
        continue;
    if (tag.flags & TAG_BLOCK)
        end_nearest(self, TAG_PARAGRAPH, TAG_SCOPE | TAG_BUTTON);
    if (tag.flags & current(self)->flags & TAG_HEADING)
        self->depth--;
}

static void start_implied(tree_t *self, tag_t tag)
{
    bool is_cell = tag.flags & TAG_CELL && tag.name[0] == 't';
    if ((is_cell || tag.flags & TAG_ROW) && current(self)->flags & TAG_TABLE)
        push_implied(self, "tbody");
    if (is_cell && current(self)->flags & TAG_SECTION)
        push_implied(self, "tr");
}

/* <html>, <head> and <body> are there in any case, and their tags only bring attributes. */
static void start_structure(tree_t *self, const xmlNode *element)
{
    bool is_body = g_str_equal(element->name, "body");
    if (is_body && !self->body) {
        self->depth = 2;
        begin_body(self);
    }
    xmlNode *real = is_body                              ? self->body
                    : g_str_equal(element->name, "head") ? self->head
                                                         : self->open[0].node;
    for (const xmlAttr *each = element->properties; each; each = each->next)
        tree_add_attribute(self, real, (const char *)each->name,
                           (const char *)each->children->content);
}

uint32_t tree_start(tree_t *self, xmlNode *element, bool closes_itself)
{
    tag_t tag = tag_named((const char *)element->name);
    while (tag.flags & TAG_BLOCK && tree_is_in_foreign(self))
        self->depth--;
    if (tree_is_in_foreign(self))
        tag = (tag_t){tag.name, tag.flags & TAG_INTEGRATION ? tag.flags : TAG_FOREIGN, 0};
    if (tag.flags & TAG_STRUCTURE) {
        start_structure(self, element);
        return 0;
    }
    if (tag.flags & current(self)->within & TAG_FORM) /* forms do not nest */
        return 0;
    if (!(tag.flags & TAG_METADATA))
        begin_body(self);
    end_implied(self, tag);
    start_implied(self, tag);
    if (tag.flags & TAG_VOID || (closes_itself && tag.flags & (TAG_FOREIGN | TAG_INTEGRATION)))
        append(current(self)->node, element);
    else
        push(self, element, tag.flags);
    return tag.flags;
}

static uint32_t barriers_to_end(uint32_t flags)
{
    if (flags & TAG_TEMPLATE)
        return 0;
    if (flags & (TABLE_PART | TAG_TABLE))
        return TAG_TABLE | TAG_TEMPLATE;
    if (flags & TAG_ITEM)
        return TAG_SCOPE | TAG_LIST;
    return flags & (TAG_SPECIAL | TAG_ANCHOR) ? TAG_SCOPE : TAG_SPECIAL;
}

void tree_end(tree_t *self, const char *name)
{
    if (self->depth > 2 && g_str_equal(current(self)->node->name, name)) {
        self->depth--;
        return;
    }
    uint32_t flags = tag_named(name).flags, barriers = barriers_to_end(flags);
    for (size_t at = self->depth - 1; at > 1; at--) {
        const open_t *open = &self->open[at];
        if (g_str_equal(open->node->name, name) || open->flags & flags & TAG_HEADING) {
            self->depth = at;
            return;
        }
        if (open->flags & barriers)
            return;
    }
}

void tree_add_text(tree_t *self, const char *text)
{
    if (current(self)->node == self->head && !*(text += strspn(text, " \t\n\f")))
        return;
    begin_body(self);
    if (*text)
        append(current(self)->node, new_node(self, XML_TEXT_NODE, "text", text));
}
