BEGIN TRANSACTION;
CREATE TABLE prompeter_access_log (
	number INTEGER NOT NULL, 
	action TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "prompeter_access_log" VALUES(1,'user added','Ånn as admin','2027-01-04T14:39:43.693091+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(2,'user added','ci as editor','2027-01-04T14:39:43.704522+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(3,'user added','gone as viewer','2027-01-04T14:39:43.709591+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(4,'user disabled','gone','2027-01-04T14:39:43.717069+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(5,'token created','a76aa0801c59 for ci','2027-01-04T14:39:43.731693+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(6,'user invited','Ånn','2027-01-04T14:39:43.738397+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(7,'password set','Ånn','2027-01-04T14:39:43.797134+00:00','Ånn');
INSERT INTO "prompeter_access_log" VALUES(8,'label protected','public, approvals: 2','2027-01-04T14:39:44.053408+00:00','tester');
INSERT INTO "prompeter_access_log" VALUES(9,'webhook added','1 to 127.0.0.1:8421','2027-01-04T14:39:44.060266+00:00','tester');
CREATE TABLE prompeter_alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT prompeter_alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "prompeter_alembic_version" VALUES('0002');
CREATE TABLE prompeter_cases (
	name_key TEXT NOT NULL, 
	earlier TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (name_key), 
	CONSTRAINT prompeter_cases_name FOREIGN KEY(name_key) REFERENCES prompeter_names (name_key)
);
INSERT INTO "prompeter_cases" VALUES('whole/chat','[{"a photo":[null]},[]]','[{"name":"a photo","inputs":{"who":"Bo","image":"data:image/png;base64,AAAA"},"prompt":{"contains":["Bo"]},"reply":{"lacks":["sorry"]}}]');
CREATE TABLE prompeter_compatibility (
	oldest_reader TEXT NOT NULL, 
	PRIMARY KEY (oldest_reader)
);
INSERT INTO "prompeter_compatibility" VALUES('0002');
CREATE TABLE prompeter_credentials (
	digest TEXT NOT NULL, 
	user_key TEXT, 
	kind TEXT NOT NULL, 
	note TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	expires_at TEXT, 
	PRIMARY KEY (digest), 
	CONSTRAINT prompeter_credentials_user FOREIGN KEY(user_key) REFERENCES prompeter_users (user_key)
);
INSERT INTO "prompeter_credentials" VALUES('a76aa0801c599ca9820bc8883a87a366a80e0d5c9262ba243a3b65b44bbb3768','ci','token','Imports','2027-01-04T14:39:43.724038+00:00',NULL);
INSERT INTO "prompeter_credentials" VALUES('cd94e1e27c03639347bd0d0711cfe79eea84d9eaf5ffc37f5dfcf496bbe935f9','ånn','session','','2027-01-04T14:39:43.797617+00:00','2027-01-18T14:39:43.797379+00:00');
CREATE TABLE prompeter_deliveries (
	id TEXT NOT NULL, 
	webhook INTEGER NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT prompeter_deliveries_webhook FOREIGN KEY(webhook) REFERENCES prompeter_webhooks (number)
);
INSERT INTO "prompeter_deliveries" VALUES('msg_18f797e48f72e24c0000000000000000',1,0,'2027-01-04T14:39:44.072751+00:00','{"type":"proposal.opened","timestamp":"2027-01-04T14:39:44.072751+00:00","data":{"number":1,"label":"public","force":false,"author":"ci","message":"First","approvals":[],"approvals_needed":2,"release":null,"rejected_by":null,"reason":"","moves":[{"name":"whole/chat","version":1,"previous":null}]}}');
INSERT INTO "prompeter_deliveries" VALUES('msg_18f797e48fc9d34b0000000000000000',1,0,'2027-01-04T14:39:44.078465+00:00','{"type":"proposal.rejected","timestamp":"2027-01-04T14:39:44.078465+00:00","data":{"number":1,"label":"public","force":false,"author":"ci","message":"First","approvals":[],"approvals_needed":2,"release":null,"rejected_by":"Ånn","reason":"Not yet","moves":[{"name":"whole/chat","version":1,"previous":null}]}}');
INSERT INTO "prompeter_deliveries" VALUES('msg_18f797e4901bb40c0000000000000000',1,0,'2027-01-04T14:39:44.083829+00:00','{"type":"proposal.opened","timestamp":"2027-01-04T14:39:44.083829+00:00","data":{"number":2,"label":"public","force":false,"author":"ci","message":"","approvals":[],"approvals_needed":2,"release":null,"rejected_by":null,"reason":"","moves":[{"name":"whole/chat","version":1,"previous":null},{"name":"whole/trimmed","version":1,"previous":null}]}}');
CREATE TABLE prompeter_dependencies (
	name_key TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	target TEXT NOT NULL, 
	base_key TEXT NOT NULL, 
	base_version INTEGER NOT NULL, 
	PRIMARY KEY (name_key, version, target), 
	CONSTRAINT prompeter_dependencies_version FOREIGN KEY(name_key, version) REFERENCES prompeter_versions (name_key, version), 
	CONSTRAINT prompeter_dependencies_base FOREIGN KEY(base_key, base_version) REFERENCES prompeter_versions (name_key, version)
)
 WITHOUT ROWID

;
INSERT INTO "prompeter_dependencies" VALUES('child',1,'base.jinja2','base',1);
INSERT INTO "prompeter_dependencies" VALUES('child',1,'part','part',1);
CREATE TABLE prompeter_events (
	name_key TEXT NOT NULL, 
	sequence INTEGER NOT NULL, 
	action TEXT NOT NULL, 
	label TEXT, 
	version INTEGER, 
	previous INTEGER, 
	breaking TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	message TEXT NOT NULL, release INTEGER, undone_by INTEGER, subject TEXT, 
	PRIMARY KEY (name_key, sequence), 
	CONSTRAINT prompeter_events_name FOREIGN KEY(name_key) REFERENCES prompeter_names (name_key)
);
INSERT INTO "prompeter_events" VALUES('old',1,'archive',NULL,NULL,NULL,'','2027-01-02T11:04:42.808033+00:00','maintainers','',NULL,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('plain',1,'set','production',1,NULL,'','2027-01-02T11:04:42.793130+00:00','maintainers','Release 1',1,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('plain',2,'set','production',2,1,'new required input ''x''','2027-01-02T11:04:42.796569+00:00','maintainers','Release 2',2,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('plain',3,'set','production',3,2,'','2027-01-02T11:04:42.798882+00:00','maintainers','Release 3',3,4,NULL);
INSERT INTO "prompeter_events" VALUES('plain',4,'rollback','production',2,3,'','2027-01-02T11:04:42.800596+00:00','maintainers','',4,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('plain',5,'purge',NULL,3,NULL,'','2027-01-02T11:04:42.804944+00:00','maintainers','',NULL,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('whole/greeting',1,'set','live',1,NULL,'','2027-01-04T14:39:43.983774+00:00','tester','Hello',5,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('whole/greeting',2,'set','live',2,1,'','2027-01-04T14:39:44.001868+00:00','tester','Hej',6,8,NULL);
INSERT INTO "prompeter_events" VALUES('whole/greeting',3,'set','staging',2,NULL,'','2027-01-04T14:39:44.008614+00:00','tester','',7,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('whole/greeting',4,'rollback','live',1,2,'','2027-01-04T14:39:44.024220+00:00','tester','Too curt',8,NULL,NULL);
INSERT INTO "prompeter_events" VALUES('whole/greeting',5,'rename',NULL,NULL,NULL,'','2027-01-04T14:39:44.029430+00:00','tester','',NULL,NULL,'greeting');
INSERT INTO "prompeter_events" VALUES('whole/greeting',6,'tag',NULL,NULL,NULL,'','2027-01-04T14:39:44.041884+00:00','tester','',NULL,NULL,'reviewed');
INSERT INTO "prompeter_events" VALUES('whole/chat',1,'cases',NULL,NULL,NULL,'','2027-01-04T14:39:44.048841+00:00','tester','',NULL,NULL,'added ''a photo''');
CREATE TABLE prompeter_holds (
	name_key TEXT NOT NULL, 
	label TEXT NOT NULL, 
	document_digest TEXT NOT NULL, 
	release INTEGER NOT NULL, 
	PRIMARY KEY (name_key, label, document_digest), 
	CONSTRAINT prompeter_holds_name FOREIGN KEY(name_key) REFERENCES prompeter_names (name_key)
)
 WITHOUT ROWID

;
INSERT INTO "prompeter_holds" VALUES('whole/greeting','live','11c527c60ac49a603000d00cc43a455ae6a325bf9355b81b18f7172c36b01372',8);
INSERT INTO "prompeter_holds" VALUES('whole/greeting','live','1b5034aa5c96c00ae4bfda80cfa9e98449ff91381105fb219a3ce609e48c0ec9',8);
CREATE TABLE prompeter_keywords (
	name_key TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	keyword TEXT NOT NULL, 
	is_latest BOOLEAN NOT NULL, is_tag BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (name_key, version, keyword), 
	CONSTRAINT prompeter_keywords_version FOREIGN KEY(name_key, version) REFERENCES prompeter_versions (name_key, version)
)
 WITHOUT ROWID

;
INSERT INTO "prompeter_keywords" VALUES('defaults',1,'chain_of_thought',1,0);
INSERT INTO "prompeter_keywords" VALUES('defaults',1,'english',1,0);
INSERT INTO "prompeter_keywords" VALUES('defaults',1,'instruct',1,0);
INSERT INTO "prompeter_keywords" VALUES('defaults',1,'summarization',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'billing',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'danish',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'dialog',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'few_shot',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'question_answer',1,0);
INSERT INTO "prompeter_keywords" VALUES('støtte/sections',1,'rag',1,0);
INSERT INTO "prompeter_keywords" VALUES('whole/greeting',1,'reviewed',0,1);
INSERT INTO "prompeter_keywords" VALUES('whole/greeting',2,'reviewed',1,1);
CREATE TABLE prompeter_labels (
	name_key TEXT NOT NULL, 
	label TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (name_key, label), 
	CONSTRAINT prompeter_labels_version FOREIGN KEY(name_key, version) REFERENCES prompeter_versions (name_key, version)
)
 WITHOUT ROWID

;
INSERT INTO "prompeter_labels" VALUES('whole/greeting','live',1);
INSERT INTO "prompeter_labels" VALUES('plain','production',2);
INSERT INTO "prompeter_labels" VALUES('whole/greeting','staging',2);
CREATE TABLE prompeter_names (
	name_key TEXT NOT NULL, 
	name TEXT NOT NULL, 
	last_version INTEGER NOT NULL, 
	latest INTEGER, 
	archived BOOLEAN NOT NULL, imported INTEGER, based_on INTEGER DEFAULT '0' NOT NULL, tags TEXT DEFAULT '' NOT NULL, renamed_to TEXT, revision INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name_key)
)
 WITHOUT ROWID

;
INSERT INTO "prompeter_names" VALUES('base','base',2,2,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('chat','chat',1,1,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('child','child',1,1,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('defaults','defaults',1,1,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('greeting','greeting',0,NULL,0,NULL,0,'','whole/greeting',7);
INSERT INTO "prompeter_names" VALUES('old','old',1,1,1,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('part','part',1,1,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('plain','plain',3,2,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('støtte/sections','Støtte/sections',1,1,0,NULL,0,'',NULL,0);
INSERT INTO "prompeter_names" VALUES('whole/chat','whole/chat',1,1,0,0,0,'',NULL,2);
INSERT INTO "prompeter_names" VALUES('whole/greeting','whole/greeting',2,2,0,0,0,'reviewed',NULL,2);
INSERT INTO "prompeter_names" VALUES('whole/trimmed','whole/trimmed',1,1,0,0,0,'',NULL,1);
CREATE TABLE prompeter_proposals (
	number INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	force BOOLEAN NOT NULL, 
	after_release INTEGER NOT NULL, 
	release INTEGER, 
	rejected_by TEXT, 
	reason TEXT NOT NULL, 
	approvals TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "prompeter_proposals" VALUES(1,'public',0,8,NULL,'Ånn','Not yet','','2027-01-04T14:39:44.065410+00:00','ci','First');
INSERT INTO "prompeter_proposals" VALUES(2,'public',0,8,NULL,NULL,'','','2027-01-04T14:39:44.082091+00:00','ci','');
CREATE TABLE prompeter_proposed_moves (
	number INTEGER NOT NULL, 
	name_key TEXT NOT NULL, 
	version INTEGER, 
	digest TEXT, 
	previous INTEGER, 
	breaking TEXT NOT NULL, 
	PRIMARY KEY (number, name_key), 
	CONSTRAINT prompeter_proposed_moves_proposal FOREIGN KEY(number) REFERENCES prompeter_proposals (number), 
	CONSTRAINT prompeter_proposed_moves_name FOREIGN KEY(name_key) REFERENCES prompeter_names (name_key)
);
INSERT INTO "prompeter_proposed_moves" VALUES(1,'whole/chat',1,'705774aafac2f20eaad42808580263682206fc1086b6564d1d56fdad61376683',NULL,'');
INSERT INTO "prompeter_proposed_moves" VALUES(2,'whole/chat',1,'705774aafac2f20eaad42808580263682206fc1086b6564d1d56fdad61376683',NULL,'');
INSERT INTO "prompeter_proposed_moves" VALUES(2,'whole/trimmed',1,'5a9a557cb0d73ecf43f67340310b9dc522470e29314a867524518d169d50f886',NULL,'');
CREATE TABLE prompeter_protections (
	label TEXT NOT NULL, 
	approvals INTEGER NOT NULL, 
	PRIMARY KEY (label)
);
INSERT INTO "prompeter_protections" VALUES('public',2);
CREATE TABLE prompeter_releases (
	number INTEGER NOT NULL, 
	label TEXT NOT NULL, 
	is_rollback BOOLEAN NOT NULL, 
	undoes INTEGER, 
	created_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "prompeter_releases" VALUES(1,'production',0,NULL,'2027-01-02T11:04:42.793130+00:00','maintainers','Release 1');
INSERT INTO "prompeter_releases" VALUES(2,'production',0,NULL,'2027-01-02T11:04:42.796569+00:00','maintainers','Release 2');
INSERT INTO "prompeter_releases" VALUES(3,'production',0,NULL,'2027-01-02T11:04:42.798882+00:00','maintainers','Release 3');
INSERT INTO "prompeter_releases" VALUES(4,'production',1,NULL,'2027-01-02T11:04:42.800596+00:00','maintainers','');
INSERT INTO "prompeter_releases" VALUES(5,'live',0,NULL,'2027-01-04T14:39:43.983774+00:00','tester','Hello');
INSERT INTO "prompeter_releases" VALUES(6,'live',0,NULL,'2027-01-04T14:39:44.001868+00:00','tester','Hej');
INSERT INTO "prompeter_releases" VALUES(7,'staging',0,NULL,'2027-01-04T14:39:44.008614+00:00','tester','');
INSERT INTO "prompeter_releases" VALUES(8,'live',1,6,'2027-01-04T14:39:44.024220+00:00','tester','Too curt');
CREATE TABLE prompeter_sign_in_attempts (
	subject TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	since TEXT NOT NULL, 
	PRIMARY KEY (subject)
);
CREATE TABLE prompeter_users (
	user_key TEXT NOT NULL, 
	user_name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	password_hash TEXT, 
	PRIMARY KEY (user_key)
);
INSERT INTO "prompeter_users" VALUES('ånn','Ånn','admin',0,'$argon2id$v=19$m=19456,t=2,p=1$Nhr/73WHslt8br/OKSlyrg$psnbgUOSnVU1ry9DOdwLdlGtu2/xT0d/brQDQ2YuIZE');
INSERT INTO "prompeter_users" VALUES('ci','ci','editor',0,NULL);
INSERT INTO "prompeter_users" VALUES('gone','gone','viewer',1,NULL);
CREATE TABLE prompeter_versions (
	name_key TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	task TEXT, 
	style TEXT, 
	language TEXT, 
	keywords TEXT NOT NULL, 
	created_at TEXT NOT NULL, 
	author TEXT NOT NULL, 
	message TEXT NOT NULL, 
	description TEXT NOT NULL, 
	document TEXT NOT NULL, 
	search_text TEXT NOT NULL, 
	PRIMARY KEY (name_key, version), 
	CONSTRAINT prompeter_versions_name FOREIGN KEY(name_key) REFERENCES prompeter_names (name_key)
);
INSERT INTO "prompeter_versions" VALUES('base',1,'79194d88c2a3e0ac0d44b2d19a5be78af6ef9cbf43b2b7e3225e4f755463403f','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"inputs":{"rows":{"default":[{"n":1}]}},"role":"system","template":"{% block a %}One{% endblock %}\n{% block b %}{% endblock %}\n"}','
{% block a %}one{% endblock %} {% block b %}{% endblock %}');
INSERT INTO "prompeter_versions" VALUES('base',2,'a487fb1757639b8c93467d002738b6468d595eda59088d3b7045553d1e3c61f4','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.788680+00:00','maintainers','','','{"template":"{% block a %}Two{% endblock %}{% block b %}{% endblock %}"}','
{% block a %}two{% endblock %}{% block b %}{% endblock %}');
INSERT INTO "prompeter_versions" VALUES('chat',1,'39d1a1520efba9b409029342312375b13ac2627f3ef450591455f7de862fa401','chat',NULL,NULL,NULL,'','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"syntax":"format","messages":[{"role":"system","content":"{{x}} {x}\n"},{"placeholder":"history"},{"role":"user","content":"100% {x}"}]}','
{{x}} {x}
100% {x}');
INSERT INTO "prompeter_versions" VALUES('child',1,'ede78f610e0a2938f05fa672b1b83b81e5e6cf977bf282b769fb5d5531c7f70b','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"template":"{% extends ''base.jinja2'' %}{% block b %}\t{{ super() }}{% for r in rows %}{{ loop.index }}={{ r|tojson }} \n{% endfor %}{% include ''part'' %}{% endblock %}"}','
{% extends ''base.jinja2'' %}{% block b %} {{ super() }}{% for r in rows %}{{ loop.index }}={{ r|tojson }} {% endfor %}{% include ''part'' %}{% endblock %}');
INSERT INTO "prompeter_versions" VALUES('defaults',1,'7f8fd59b0e7c0e555da47a6bde71cb33d756cdc41b72e5b7648556b2f4155697','sections','summarization','instruct','english','','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"category":{"task":"summarization","style":"instruct","language":"english","methods":["chain_of_thought"]},"system":{"text":"S"},"examples":{},"context":{"text_before":{"text":"B"},"text_after":{"text":"A"}}}','
s
b
a');
INSERT INTO "prompeter_versions" VALUES('old',1,'84c1d40f97f637c90b404d718d2ba92ec6c8e67efd9048c029b241930e13d912','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"syntax":"literal","template":"{{ as is }}\r\n "}','
{{ as is }}');
INSERT INTO "prompeter_versions" VALUES('part',1,'d0c752fb9c8582868d612bcb8ce5b05223cb2abfe9687eb5844ee0a6818acfb0','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.784874+00:00','maintainers','First','','{"syntax":"variables","template":"[{{ rows }}] {% kept %}\n"}','
[{{ rows }}] {% kept %}');
INSERT INTO "prompeter_versions" VALUES('plain',1,'71eb527877c71f6584065117d100910f34e9883e91552d37c2a67a0da9e3f7d4','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.790528+00:00','maintainers','','','{"syntax":"variables","template":"v1 "}','
v1');
INSERT INTO "prompeter_versions" VALUES('plain',2,'695d941df7da60f882e42478ce008084e0f1c809545f8fc720106e76498c41e7','text',NULL,NULL,NULL,'','2027-01-02T11:04:42.795089+00:00','maintainers','','','{"syntax":"variables","template":"v2 {{x}}"}','
v2 {{x}}');
INSERT INTO "prompeter_versions" VALUES('støtte/sections',1,'a4369ddda0f0622ce3e17ed220bfaccef921d219f89062923b74e5c9454ea598','sections','question_answer','dialog','danish','QnA
chat
RAG
fewshot
da
Billing','2027-01-02T11:04:42.784874+00:00','maintainers','First','Every field of a section template.','{"description":"Every field of a section template.","keywords":["QnA","chat","RAG","fewshot","da","Billing"],"metadata":{"release":"1.10"},"config":{"temperature":0.7,"z":1,"a":[null,true,1e-07]},"inputs":{"name":{"type":"string","default":"Eliza","description":"The assistant."}},"system":{"text":"Du er {name}. {\"a\": 1}","meta_data_vars":["name"]},"examples":{"text_before":{"text":"Eksempler"},"text_after":{"text":"Slut"},"text_before_set":{"text":"{n}/{of}","numbered":true,"num_var":"n","counted":true,"count_var":"of"},"context_text":{"main_text":{"prompt_text_markup":"quote"}},"question_text":{"text_before":{"text":"Q{#}/{tot}","numbered":true,"counted":true,"seperator":" "}},"answer_text":{"prompt_text_markup":"bold"},"text_after_set":{"text":"."},"inner_seperator":"\n"},"context":{"main_text":{"text_after":{"text":"({url})","meta_data_vars":["url"]},"prompt_text_markup":"unordered_list"},"seperator":"\n\n"},"question":{"prompt_text_markup":"italics"},"seperator":"\n--\n"}','every field of a section template.
du er {name}. {"a": 1}
eksempler
slut
{n}/{of}
q{#}/{tot}
.
({url})
eliza');
INSERT INTO "prompeter_versions" VALUES('whole/chat',1,'705774aafac2f20eaad42808580263682206fc1086b6564d1d56fdad61376683','chat',NULL,NULL,NULL,'','2027-01-04T14:39:43.960947+00:00','tester','Parts and tools','','{"config":{"model":"m","max_tokens":100,"tools":[{"type":"function","function":{"name":"find","parameters":{"type":"object","properties":{"id":{"type":"string"}}}}}]},"inputs":{"tone":{"ignored":true},"history":{"default":[]}},"messages":[{"role":"system","content":"Help {{ who }}.","cache_control":{"type":"ephemeral","ttl":"1h"}},{"role":"user","content":[{"type":"text","text":"Look, {{ who }}:"},{"type":"image_url","image_url":{"url":"{{ image }}","detail":"low"}},{"type":"file","file":{"file_id":"file-1"}}],"name":"ann"},{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"find","arguments":{"id":"{{ who }}","n":1.5}}},{"id":"c2","function":{"name":"find","arguments":"{\"id\": \"{{ who }}\"}"}}]},{"role":"tool","content":"none","tool_call_id":"c1"},{"role":"tool","content":"none","tool_call_id":"c2"},{"placeholder":"history"},{"role":"user","content":"Thanks"}]}','
help {{ who }}.
look, {{ who }}:
file-1
{{ who }}
{"id": "{{ who }}"}
none
none
thanks
find');
INSERT INTO "prompeter_versions" VALUES('whole/trimmed',1,'5a9a557cb0d73ecf43f67340310b9dc522470e29314a867524518d169d50f886','text',NULL,NULL,NULL,'','2027-01-04T14:39:43.971602+00:00','tester','','','{"trim_blocks":true,"lstrip_blocks":true,"template":"{% for x in xs %}\n  {% if x > 2 %}{% break %}{% endif %}\n- {{ x }}\n  {% endfor %}\n{{ xs | sum }}"}','
{% for x in xs %} {% if x > 2 %}{% break %}{% endif %} - {{ x }} {% endfor %} {{ xs | sum }}');
INSERT INTO "prompeter_versions" VALUES('whole/greeting',1,'2cab46b97fc51f2bd1f0c729c7592fe8a0c9980891edd526a9a7f9f78baafe93','text',NULL,NULL,NULL,'','2027-01-04T14:39:43.975109+00:00','tester','','','{"syntax":"format","template":"Hello {नाम}"}','
hello {नाम}');
INSERT INTO "prompeter_versions" VALUES('whole/greeting',2,'11c527c60ac49a603000d00cc43a455ae6a325bf9355b81b18f7172c36b01372','text',NULL,NULL,NULL,'','2027-01-04T14:39:43.991728+00:00','tester','','','{"syntax":"format","template":"Hej {नाम}"}','
hej {नाम}');
CREATE TABLE prompeter_webhook_secrets (
	number INTEGER NOT NULL, 
	url TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	PRIMARY KEY (number), 
	CONSTRAINT prompeter_webhook_secrets_webhook FOREIGN KEY(number) REFERENCES prompeter_webhooks (number)
);
INSERT INTO "prompeter_webhook_secrets" VALUES(1,'http://127.0.0.1:8421/hook','whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=');
CREATE TABLE prompeter_webhooks (
	number INTEGER NOT NULL, 
	host TEXT NOT NULL, 
	topics TEXT NOT NULL, 
	last_result TEXT NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "prompeter_webhooks" VALUES(1,'127.0.0.1:8421','proposal','',0);
CREATE INDEX prompeter_versions_by_digest ON prompeter_versions (name_key, digest, version);
CREATE INDEX prompeter_dependencies_by_base ON prompeter_dependencies (base_key, base_version);
CREATE INDEX prompeter_labels_by_label ON prompeter_labels (label, name_key, version);
CREATE INDEX prompeter_releases_by_label ON prompeter_releases (label, number);
CREATE INDEX prompeter_deliveries_by_time ON prompeter_deliveries (webhook, due_at);
CREATE INDEX prompeter_versions_by_digest_alone ON prompeter_versions (digest);
CREATE INDEX prompeter_keywords_of_any_version ON prompeter_keywords (keyword, name_key, version);
CREATE INDEX prompeter_keywords_of_latest ON prompeter_keywords (keyword, name_key, version, is_latest) WHERE is_latest = 1;
CREATE INDEX prompeter_events_by_release ON prompeter_events (release, name_key);
COMMIT;
