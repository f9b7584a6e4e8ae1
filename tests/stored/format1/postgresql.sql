CREATE TABLE public.prompeter_alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.prompeter_dependencies (
    name_key text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    target text NOT NULL COLLATE pg_catalog."C",
    base_key text NOT NULL COLLATE pg_catalog."C",
    base_version integer NOT NULL
);
CREATE TABLE public.prompeter_events (
    name_key text NOT NULL COLLATE pg_catalog."C",
    sequence integer NOT NULL,
    action text NOT NULL,
    label text,
    version integer,
    previous integer,
    breaking text NOT NULL,
    created_at text NOT NULL,
    author text NOT NULL,
    message text NOT NULL
);
CREATE TABLE public.prompeter_keywords (
    name_key text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    keyword text NOT NULL COLLATE pg_catalog."C",
    is_latest boolean NOT NULL
);
CREATE TABLE public.prompeter_labels (
    name_key text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL
);
CREATE TABLE public.prompeter_names (
    name_key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL,
    last_version integer NOT NULL,
    latest integer,
    archived boolean NOT NULL
);
CREATE TABLE public.prompeter_versions (
    name_key text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    task text,
    style text,
    language text,
    keywords text NOT NULL,
    created_at text NOT NULL,
    author text NOT NULL,
    message text NOT NULL,
    description text NOT NULL,
    document text NOT NULL,
    search_text text NOT NULL
);
INSERT INTO public.prompeter_alembic_version VALUES ('0001');
INSERT INTO public.prompeter_dependencies VALUES ('child', 1, 'base.jinja2', 'base', 1);
INSERT INTO public.prompeter_dependencies VALUES ('child', 1, 'part', 'part', 1);
INSERT INTO public.prompeter_events VALUES ('old', 1, 'archive', NULL, NULL, NULL, '', '2027-01-02T11:04:42.808033+00:00', 'maintainers', '');
INSERT INTO public.prompeter_events VALUES ('plain', 1, 'set', 'production', 1, NULL, '', '2027-01-02T11:04:42.793130+00:00', 'maintainers', 'Release 1');
INSERT INTO public.prompeter_events VALUES ('plain', 2, 'set', 'production', 2, 1, 'new required input ''x''', '2027-01-02T11:04:42.796569+00:00', 'maintainers', 'Release 2');
INSERT INTO public.prompeter_events VALUES ('plain', 3, 'set', 'production', 3, 2, '', '2027-01-02T11:04:42.798882+00:00', 'maintainers', 'Release 3');
INSERT INTO public.prompeter_events VALUES ('plain', 4, 'rollback', 'production', 2, 3, '', '2027-01-02T11:04:42.800596+00:00', 'maintainers', '');
INSERT INTO public.prompeter_events VALUES ('plain', 5, 'purge', NULL, 3, NULL, '', '2027-01-02T11:04:42.804944+00:00', 'maintainers', '');
INSERT INTO public.prompeter_keywords VALUES ('defaults', 1, 'instruct', true);
INSERT INTO public.prompeter_keywords VALUES ('defaults', 1, 'english', true);
INSERT INTO public.prompeter_keywords VALUES ('defaults', 1, 'summarization', true);
INSERT INTO public.prompeter_keywords VALUES ('defaults', 1, 'chain_of_thought', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'rag', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'question_answer', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'few_shot', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'billing', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'danish', true);
INSERT INTO public.prompeter_keywords VALUES ('støtte/sections', 1, 'dialog', true);
INSERT INTO public.prompeter_labels VALUES ('plain', 'production', 2);
INSERT INTO public.prompeter_names VALUES ('base', 'base', 2, 2, false);
INSERT INTO public.prompeter_names VALUES ('chat', 'chat', 1, 1, false);
INSERT INTO public.prompeter_names VALUES ('child', 'child', 1, 1, false);
INSERT INTO public.prompeter_names VALUES ('defaults', 'defaults', 1, 1, false);
INSERT INTO public.prompeter_names VALUES ('old', 'old', 1, 1, true);
INSERT INTO public.prompeter_names VALUES ('part', 'part', 1, 1, false);
INSERT INTO public.prompeter_names VALUES ('plain', 'plain', 3, 2, false);
INSERT INTO public.prompeter_names VALUES ('støtte/sections', 'Støtte/sections', 1, 1, false);
INSERT INTO public.prompeter_versions VALUES ('base', 1, '79194d88c2a3e0ac0d44b2d19a5be78af6ef9cbf43b2b7e3225e4f755463403f', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"inputs":{"rows":{"default":[{"n":1}]}},"role":"system","template":"{% block a %}One{% endblock %}\n{% block b %}{% endblock %}\n"}', '
{% block a %}one{% endblock %} {% block b %}{% endblock %}');
INSERT INTO public.prompeter_versions VALUES ('base', 2, 'a487fb1757639b8c93467d002738b6468d595eda59088d3b7045553d1e3c61f4', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.788680+00:00', 'maintainers', '', '', '{"template":"{% block a %}Two{% endblock %}{% block b %}{% endblock %}"}', '
{% block a %}two{% endblock %}{% block b %}{% endblock %}');
INSERT INTO public.prompeter_versions VALUES ('chat', 1, '39d1a1520efba9b409029342312375b13ac2627f3ef450591455f7de862fa401', 'chat', NULL, NULL, NULL, '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"syntax":"format","messages":[{"role":"system","content":"{{x}} {x}\n"},{"placeholder":"history"},{"role":"user","content":"100% {x}"}]}', '
{{x}} {x}
100% {x}');
INSERT INTO public.prompeter_versions VALUES ('child', 1, 'ede78f610e0a2938f05fa672b1b83b81e5e6cf977bf282b769fb5d5531c7f70b', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"template":"{% extends ''base.jinja2'' %}{% block b %}\t{{ super() }}{% for r in rows %}{{ loop.index }}={{ r|tojson }} \n{% endfor %}{% include ''part'' %}{% endblock %}"}', '
{% extends ''base.jinja2'' %}{% block b %} {{ super() }}{% for r in rows %}{{ loop.index }}={{ r|tojson }} {% endfor %}{% include ''part'' %}{% endblock %}');
INSERT INTO public.prompeter_versions VALUES ('defaults', 1, '7f8fd59b0e7c0e555da47a6bde71cb33d756cdc41b72e5b7648556b2f4155697', 'sections', 'summarization', 'instruct', 'english', '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"category":{"task":"summarization","style":"instruct","language":"english","methods":["chain_of_thought"]},"system":{"text":"S"},"examples":{},"context":{"text_before":{"text":"B"},"text_after":{"text":"A"}}}', '
s
b
a');
INSERT INTO public.prompeter_versions VALUES ('old', 1, '84c1d40f97f637c90b404d718d2ba92ec6c8e67efd9048c029b241930e13d912', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"syntax":"literal","template":"{{ as is }}\r\n "}', '
{{ as is }}');
INSERT INTO public.prompeter_versions VALUES ('part', 1, 'd0c752fb9c8582868d612bcb8ce5b05223cb2abfe9687eb5844ee0a6818acfb0', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', '', '{"syntax":"variables","template":"[{{ rows }}] {% kept %}\n"}', '
[{{ rows }}] {% kept %}');
INSERT INTO public.prompeter_versions VALUES ('plain', 1, '71eb527877c71f6584065117d100910f34e9883e91552d37c2a67a0da9e3f7d4', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.790528+00:00', 'maintainers', '', '', '{"syntax":"variables","template":"v1 "}', '
v1');
INSERT INTO public.prompeter_versions VALUES ('plain', 2, '695d941df7da60f882e42478ce008084e0f1c809545f8fc720106e76498c41e7', 'text', NULL, NULL, NULL, '', '2027-01-02T11:04:42.795089+00:00', 'maintainers', '', '', '{"syntax":"variables","template":"v2 {{x}}"}', '
v2 {{x}}');
INSERT INTO public.prompeter_versions VALUES ('støtte/sections', 1, 'a4369ddda0f0622ce3e17ed220bfaccef921d219f89062923b74e5c9454ea598', 'sections', 'question_answer', 'dialog', 'danish', 'QnA
chat
RAG
fewshot
da
Billing', '2027-01-02T11:04:42.784874+00:00', 'maintainers', 'First', 'Every field of a section template.', '{"description":"Every field of a section template.","keywords":["QnA","chat","RAG","fewshot","da","Billing"],"metadata":{"release":"1.10"},"config":{"temperature":0.7,"z":1,"a":[null,true,1e-07]},"inputs":{"name":{"type":"string","default":"Eliza","description":"The assistant."}},"system":{"text":"Du er {name}. {\"a\": 1}","meta_data_vars":["name"]},"examples":{"text_before":{"text":"Eksempler"},"text_after":{"text":"Slut"},"text_before_set":{"text":"{n}/{of}","numbered":true,"num_var":"n","counted":true,"count_var":"of"},"context_text":{"main_text":{"prompt_text_markup":"quote"}},"question_text":{"text_before":{"text":"Q{#}/{tot}","numbered":true,"counted":true,"seperator":" "}},"answer_text":{"prompt_text_markup":"bold"},"text_after_set":{"text":"."},"inner_seperator":"\n"},"context":{"main_text":{"text_after":{"text":"({url})","meta_data_vars":["url"]},"prompt_text_markup":"unordered_list"},"seperator":"\n\n"},"question":{"prompt_text_markup":"italics"},"seperator":"\n--\n"}', 'every field of a section template.
du er {name}. {"a": 1}
eksempler
slut
{n}/{of}
q{#}/{tot}
.
({url})');
ALTER TABLE ONLY public.prompeter_alembic_version
    ADD CONSTRAINT prompeter_alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.prompeter_dependencies
    ADD CONSTRAINT prompeter_dependencies_pkey PRIMARY KEY (name_key, version, target);
ALTER TABLE ONLY public.prompeter_events
    ADD CONSTRAINT prompeter_events_pkey PRIMARY KEY (name_key, sequence);
ALTER TABLE ONLY public.prompeter_keywords
    ADD CONSTRAINT prompeter_keywords_pkey PRIMARY KEY (name_key, version, keyword);
ALTER TABLE ONLY public.prompeter_labels
    ADD CONSTRAINT prompeter_labels_pkey PRIMARY KEY (name_key, label);
ALTER TABLE ONLY public.prompeter_names
    ADD CONSTRAINT prompeter_names_pkey PRIMARY KEY (name_key);
ALTER TABLE ONLY public.prompeter_versions
    ADD CONSTRAINT prompeter_versions_pkey PRIMARY KEY (name_key, version);
CREATE INDEX prompeter_dependencies_by_base ON public.prompeter_dependencies USING btree (base_key, base_version);
CREATE INDEX prompeter_keywords_by_keyword ON public.prompeter_keywords USING btree (keyword, is_latest, name_key, version);
CREATE INDEX prompeter_labels_by_label ON public.prompeter_labels USING btree (label, name_key, version);
CREATE INDEX prompeter_versions_by_digest ON public.prompeter_versions USING btree (name_key, digest, version);
ALTER TABLE ONLY public.prompeter_dependencies
    ADD CONSTRAINT prompeter_dependencies_base FOREIGN KEY (base_key, base_version) REFERENCES public.prompeter_versions(name_key, version);
ALTER TABLE ONLY public.prompeter_dependencies
    ADD CONSTRAINT prompeter_dependencies_version FOREIGN KEY (name_key, version) REFERENCES public.prompeter_versions(name_key, version);
ALTER TABLE ONLY public.prompeter_events
    ADD CONSTRAINT prompeter_events_name FOREIGN KEY (name_key) REFERENCES public.prompeter_names(name_key);
ALTER TABLE ONLY public.prompeter_keywords
    ADD CONSTRAINT prompeter_keywords_version FOREIGN KEY (name_key, version) REFERENCES public.prompeter_versions(name_key, version);
ALTER TABLE ONLY public.prompeter_labels
    ADD CONSTRAINT prompeter_labels_version FOREIGN KEY (name_key, version) REFERENCES public.prompeter_versions(name_key, version);
ALTER TABLE ONLY public.prompeter_versions
    ADD CONSTRAINT prompeter_versions_name FOREIGN KEY (name_key) REFERENCES public.prompeter_names(name_key);
