/* spark/protocol.h: the messages of Spark Connect, for our client and our server alike. */
#pragma once
#include "base/type.h"

#include <google/protobuf/any.upb.h>
#include <spark/connect/base.upb.h>
#include <spark/connect/catalog.upb.h>
#include <spark/connect/commands.upb.h>
#include <spark/connect/common.upb.h>
#include <spark/connect/expressions.upb.h>
#include <spark/connect/relations.upb.h>
#include <spark/connect/types.upb.h>
#include <upb/reflection/def.h>

/* The generated names in short: PB(Relation) is the type, PB(Relation_project)(relation) a field.
 */
#define PB(name) spark_connect_##name

/* For a message's setter; the text must last until the message is sent. */
#define VIEW(text) upb_StringView_FromString(text)

/* The description of a message such as "Relation", for upb's reflection and text form. */
const upb_MessageDef *protocol_message(const char *message);

/* The case of DataType.kind for a type without parameters; else 0. */
int protocol_plain_kind(TypeKind kind);
PB(DataType) * protocol_type(Arena *arena, upb_Arena *messages, const Type *type);
/* The field's metadata and comment as a JSON object, or NULL. */
const char *protocol_metadata(Arena *arena, const Field *field);
