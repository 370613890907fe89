"""Patterns for the words around a verdict. They match text as `_prose` spells it."""

from ._prose import CROSSES

# What may lead up to the word.
LABEL = (
    r"(?:(?:here(?: is|'s)|my|our|the|final|overall|current|new|updated|review|audit|risk|approval"
    r"|editorial|compliance|quality|qa|official|formal|revised|draft"
    r"|task|mon|ma|mein|meine|mi|finales?) |我的|最终|审[核查稿阅]|[评复终]审|本[轮次]|总体|综合"
    r"|최종 ?){0,4}"
    r"(?:verdict|decision|approval|status|result|conclusion|recommendation|assessment|outcome"
    r"|answer|judge?ment|vote|call|review|overall|sign-off|summary|décision|avis|statut|résultat"
    r"|réponse|(?:gesamt|end)?(?:urteil|ergebnis)|fazit|entscheidung|bewertung|antwort|veredic?to"
    r"|decisión|decisão|conclusión|resultado|estado|verdetto|esito|giudizio|decisione"
    r"|bottom line|parecer|dictamen|oordeel|besluit|werdykt|decyzja|karar|beslut|вердикт|итог"
    r"|решение|结论|结果|判定|裁定|决定|意见|状态|审核|评审|판정|결론)(?: finale?)?"
)
WORK = (
    r"(?:this|it|(?:this|the|your) (?:\w+ )?"
    r"(?:draft|version|text|document|copy|revision|announcement|notice|post|article))"
)
SUBJECT = (
    r"(?:(?:so|therefore|thus|hence|overall|yes|donc|daher|因此|所以|综上(?:所述)?|故"
    r"|经审[核查阅]),? ?)*"
    r"(?:我认为|我们?)?(?:[本该此这][份篇]?(?:稿件?|文|版本?|草[稿案]|公告|通知|文[案档章])|稿件"
    r"|本[轮次]|现)?"
    rf"(?:{WORK}(?: is|'s)|{LABEL}(?: is| est| ist| lautet|是|为)?|draft|please"
    rf"|(?:i|we)(?: am happy to|'m happy to| recommend| vote| mark {WORK}(?: as)?)?)?"
    r"(?: now| hereby| therefore| fully)? ?:?"
)
PRAISE = (
    r"(?:\b(?:good|great|fine|excellent|perfect|(?:nice|good|great) (?:work|job)|well done"
    r"|without (?:reservation|hesitation)|ready"
    r"|thanks|thank you|welcome|no (?:[\w-]+ ){0,2}(?:issues|concerns|problems|objections|items))"
    r"(?: to me| to go| now| found| remain)?|没有?问题|无需修改|无误|符合要求)$"
)
FINDING = (
    r"\b(?:all|every\w*|both|no|nothing|not|good|clear|accurate|correct|sound|solid|sourced|ready"
    r"|nice|great|addressed|resolved|fixed|meets|match\w*|well|aucune?|rien|tout|keine?|alles"
    r"|todo)\b"
    r"|无误|准确|清[晰楚]|完整|(?<!不)(?:一致|符合)|(?:没有?|无|未发现)\w{0,4}(?:问题|异议|意见)"
    r"|无需"
    r"|均已|已全部"
    r"|已(?:解决|修[改正复]|更正|落实)|可以?(?:直接|正式|对外)?(?:发[布出送]|定稿|上线|提交"
    r"|使用)|很好|不错|辛苦|谢"
)
TEMPLATE = r"\b(?:form|format|template|example|like this)\W*$"
PROMISE = (
    r"(?:\bwill|\bwould|['’]ll) (?:\w+ )?(?:reply|respond|answer|say|write|send|give)(?: you)?"
    r"(?: with)? (?:the following|as follows|this\b|the \w+ below)"
)
SECTION = rf"suggestion|must.fix|review\b|feedback|checklist|comments|notes|建议|{LABEL}(?: is)?$"
NEGATED = (
    r"(?:(?:\b(?:not|never|cannot|unable|no longer|no reason|far from|refuse|decline|nicht|kein\w*"
    r"|pas|niet|não|не)|n't)(?: [\w']+){0,6} |\b(?:un|dis|non|no|not)[- ]?|\b(?:not|no|yet)[,:] ?"
    rf"|[不未没无非][^,:]{{0,6}}|[{CROSSES}] ?)$"
)
PAST = r"\b(?:said|was|were|had|gave|wrote|previous\w*|earlier|prior|last|from|or)\b|之前|上"
EARLIER_DRAFT = r"\b(?:previous|earlier|prior|last|first|old) (?:version|draft|round)\b[^,]*$"
UNFINISHED = r"(?:\b(?:not|be|been|is|was|as|then|with|to|or|yet|say|said|nicht|pas)|n't)$"

# A sentence that ends in a colon may lead up to the author's verdict, or to words that it cites.
OWN_VIEW = r"\b(?:i|me|my|we|our|now|brief)\b|我|综上|经\w{0,4}[审核]|如下"
CITING = (
    r"\b(?:sa(?:id|ys?|ying)|wr(?:ote|ites?)|repl(?:y|ied|ies)|respond\w*|ends? with|told|gave"
    r"|shows?|showed|displays?|prints?|returns?|outputs?|marked|stamped|will|would|should|if|once"
    r"|(?:this|the following) (?:line|word|sentence|text|stamp|status)|until|when|cannot|can't"
    r"|unable|hop\w+|want\w*|wish|expect\w*|for example|e\.g"
    r"|(?:not|\w+n't) (?:yet|ready|give|\w+ing))\b|'ll\b|'d\b|(?<!it)(?<!that)(?<!here)'s "
    r"|\b(?:is|are|was|were|be|reads?|as|with|to|of|words?|lines?|this|like|from \w+)$"
    r"|例如|示例|格式|写道|回[复覆]|显示|如果|若"
)
EARLIER_POINTS = (
    r"\b(?:previous|earlier|prior) (?:[\w-]+ )?(?:concerns?|points?|issues?|comments?|items?)\b"
    r"|(?:上一?[轮次]|之前)(?:提出|指出)?的?\w{0,3}(?:问题|意见)"
)
# What else gets passed or approved.
OTHER_MATTER = r"测试|董事会|股东|会议|表决|投票|审批|\btests?\b"

# What may trail it.
COMPLEMENT = (
    rf"(?:{WORK} ?)?(?:as[ -](?:is|written|it stands)|for (?:publication|release|publishing)"
    r"|(?:from|on) my (?:side|end)|by me|now|again|overall|without \w+(?: \w+)?|了|啦|です|tel quel"
    r"|it (?:does|is)|with (?:no [\w-]+(?: \w+)?|thanks|(?:(?:a|few|some|one|two|minor|small"
    r"|optional|non-blocking) )*(?:suggestions?|nits?|comments?|notes?))(?: below| above)?)?"
)
DENIAL = (
    r"[ ,:?]*+(?:(?:no|not|false|none|n/a|tbd|never|denied|nope|non|nein|否|нет)"
    rf"(?: yet| really| quite)? ?(?:$|[,:])|[{CROSSES}])"
)

# What limits an approval. A `CONDITION` always does; the others depend on their place.
CONDITION = (
    r"\b(?:provid(?:ed|ing) (?:that|you|the)|[as][so] long as|assuming|subject to|pending|awaiting"
    r"|contingent|conditional\w*|provisional\w*|tentativ\w+|in principle|partial\w*|in part|unless"
    r"|(?:on|upon|under|with) (?:the |one |two )?(?:conditions?|proviso|caveat|understanding)"
    r"|with the following|only (?:if|once|after|when|for)|except|à condition|sous réserve|pourvu"
    r"|une fois|sofern|vorausgesetzt|sobald|vorbehalt\w*|unter der \w+|siempre que|una vez|mits"
    r"|presum\w+|suppos(?:e|ing)|insofar|inasmuch|to the extent|barring|excluding|save for|modulo"
    r"|apart from|aside from|other than|dependent|depend(?:s|ing) (?:up)?on|hinges|for now|salvo"
    r"|the (?:moment|minute)|being \w+ed|with (?:the exception|reservations?)|in (?:anticipation"
    r"|expectation)|on the assumption|sauf"
    r"|a condición|desde que|a condizione|purché|при условии)\b|^(?:provided|conditions?|caveat)\b"
    r"|前提|条件|方可|才能|原则上|只要|除非|[改正充]后(?!的)|^待|れば|ただし|조건"
)
IF = r"(?:\b(?:if|once|until|when|after|upon|as soon as|si|dès|après|wenn|falls|если)\b|如果|若)"
BUT = r"(?:\b(?:but|however|though|although|just|mais|aber|jedoch|pero|но)\b|但|不过)"
DEMAND = (
    r"\b(?:(?:must|needs? to|ha(?:s|ve) to) (?:be \w+ed|add|change|remove)|needs \w+ing|do not pub"
    r"|(?:fix(?<!must.fix)|correct) (?:the|this|these|it|that)\b|before (?:publi|releas|send|it go)"
    r"|doit|faut|muss|müssen|debe)|必须|务必|一定要|(?<![无不])需(?!求)|请先?(?:修|补|更正|删|把"
    r"|将)"
)
OPTIONAL = (
    r"\b(?:consider|optional\w*|could|might|suggest\w*|no[nt].blocking|feel free|nits?|let me know"
    r"|you (?:like|want|wish)|nothing|none|no (?:\w+ )?(?:changes|edits|fixes)|pourr\w+"
    r"|könnte\w*)\b|建议|可以|可选|[:：]无"
)
# A remark after the word must be recognisably harmless. In a language that these lists do not
# know, it may be a condition.
STATEMENT = (
    r"(?:the|this|that|these|it|its|you|your|i|we|my|our|there|an?|each|because|since|and|ready"
    r"|see|thanks?|yes|true|le|la|les|ce|c'est|merci|der|die|das|danke|el)\b|[AQR]"
)
COMMENT = (
    r"\b(?:and|the|is|are|it|very|much|really|copy|draft|work|job|piece|writing|prose|text|tone"
    r"|structure|open(?:er|ing)|headline|title|flows?|reads|looks|works|edits?|rewrite|revision"
    r"|version|improve\w+|tight\w*|crisp\w*|clean\w*|clear\w*|concise|strong\w*|sharp\w*|punchy"
    r"|snappy|polished|engaging|compelling|convincing|persuasive|lovely|love|superb|brilliant"
    r"|outstanding|fantastic|wonderful|beautiful\w*|nicely|neat\w*|thorough|better|spot on|lgtm"
    r"|on.(?:brand|point|message|brief)|publishable|go ahead|kudos|bravo|congrat\w+|cheers"
    r"|(?:facts|figures|numbers|claims|sources) (?:check out|verified|hold|add up))\b"
)
# A remark that asks for a change or names a fault.
ORDER = (
    r"(?:^|, ?|\band )(?:please |now |you (?:just |only |still )?)?(?:add|remove|delete|drop|cut"
    r"|fix"
    r"|change|replace|swap|update|cite|confirm|verify|check|make sure|ensure|get|have|hold|wait"
    r"|shorten|reword|clarify|mind|resubmit|amend|(?:correct|rewrite|edit) (?:the|it|that))\b"
)
FAULT = (
    r"\b(?:wrong|incorrect|inaccurate|missing|unsupported|unsourced|unverified|misleading|broken"
    r"|false|rejected|denied|tbd|tbc|todo|yet to|to be \w+ed|to follow|to come"
    r"|(?<!at )first$|beforehand|needs?|requires?|required|must|kidding|not (?:yet|ready|really))\b"
    r"|有误|错误|缺少"
)
MENDED = (
    r"\b(?:no|nothing|none|now|gone|fixed|removed|corrected|resolved|every\w*|all)\b|已|没有|无"
)
CONNECTIVE = (
    r"(?:should|given|before|whenever|in case|minus|less|save|bar|post|till|where|while|were|had"
    r"|granted|only|mostly|almost|nearly|maybe|probably|from|in (?:the )?(?:event|round|version)"
    r"|for (?:the|section|\w+ only)|(?!\w*thing|engaging|compelling|convincing|outstanding|amazing"
    r"|writing|opening|wording|pricing|looking|interesting|charming|str|spr)\w+ing)\b"
)
RETRACTION = (
    r"(?:wait|actually,? no|just kidding|scratch that|on second thought|correction|not really"
    r"|(?:no|not|not yet)$|(?:that|this) (?:is|was)(?: what| the \w+'s|, if)"
    r"|i (?:disagree|retract|withdraw|take that back))"
)
# What undoes an approval from anywhere in the review.
REJECTION = (
    r"\W*+(?:(?:(?:final )?(?:verdict|decision|status)|结论)\W++)?"
    r"(?:rejected|changes requested|驳回)\W*$"
)
HOLD = (
    r"\b(?:(?:approval|sign-off|verdict) (?:is |remains )?(?:only |strictly )?(?:conditional"
    r"|subject"
    r"|contingent|provisional|depend\w+|assumes|(?:holds|stands|applies|valid) (?:only|if|once))"
    r"|(?:do not|don't|cannot|can't|must not|should not) (?:be )?(?:publish|release|sen[dt]|ship"
    r"|go)"
    r"\w*(?: \w+){0,3} (?:until|before|unless|without|yet|as is)"
    r"|(?:must|needs? to|ha(?:s|ve) to) (?:be \w+|fix|add|change|remove|correct)[^.!?]{0,80}"
    r" before (?:it |this |we |you )?(?:is |can |can be )?(?:publi|releas|sen[dt]|go|ship)\w*"
    r"|you (?:still |really )?(?:must|need to|have to) (?:fix|correct|add|remove|change|cite|delete"
    r"|replace|rewrite)|must be (?:added|cited|rewritten)"
    r"|must be (?:fixed|corrected)|(?:this|it|these) (?:must|ha(?:s|ve) to) (?:go|be (?:remov"
    r"|delet|chang|replac|address)ed)|i (?:retract|withdraw) (?:my|the|that) approval)\b"
    r"|(?:发布|上线|发[出送])之?前(?:必须|务必|一定|须|需)|必须(?:修[改正]|更正"
    r"|删[除掉])(?:[。，！]|$)(?<!^必须..)|(?:必须|务必)[^。]{0,30}(?:才能|方可|再)发布"
    r"|不[得能可]发布"
)
NO_HOLD = (
    r"\b(?:no|nothing|none|anything|whether|says?|states?|said|now|that)\b|没有|无|已|写明|说明"
)
